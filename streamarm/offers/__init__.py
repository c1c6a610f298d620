"""What to offer with a cart, from the counts of all pairs."""
