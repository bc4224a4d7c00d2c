"""The `cobblers` command: options in, terminal output out."""
