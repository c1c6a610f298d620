"""Faults in a running cluster: `python -m tests.chaos`."""
