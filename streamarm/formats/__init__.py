"""Events, files and stored values as bytes."""
