"""Mining a file, a frame or a list once."""
