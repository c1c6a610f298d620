"""The API role: from versions to readers."""
