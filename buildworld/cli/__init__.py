"""The `buildworld` command: one module for each of its commands."""
