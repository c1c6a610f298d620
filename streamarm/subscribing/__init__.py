"""A local copy of a daemon's rules."""
