"""Other systems' messages as our events."""
