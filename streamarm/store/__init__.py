"""Redis: reaching it, running it, and the keys and values in it."""
