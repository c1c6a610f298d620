"""What tills send, and the block of columns that it becomes."""
