"""The accepted events in order, and what each one means."""
