"""The miner role: from the log to versions."""
