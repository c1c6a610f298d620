"""Blocks of events in, exact results out: the incremental miner."""
