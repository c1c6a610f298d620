"""What the roles' routes have in common."""
