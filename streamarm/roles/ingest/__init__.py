"""The ingest role: from each source to the log."""
