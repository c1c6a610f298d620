"""What is kept up to date over a window."""
