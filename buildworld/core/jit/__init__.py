"""The compiler, and its cache on disk."""
