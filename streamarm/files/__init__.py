"""Baskets from the files and frames that people have, and results into files."""
