"""Ratios beside peers, from one run. A result counts only after it has been checked against the peer's."""
