"""The `segnerf` command: one subcommand a file."""
