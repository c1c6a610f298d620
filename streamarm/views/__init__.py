"""From the log's blocks to the baskets of one window."""
