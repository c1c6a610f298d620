"""One entry point for each role. All take the flags, variables and file of `streamarm run`."""
