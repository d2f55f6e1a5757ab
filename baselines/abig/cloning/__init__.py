"""Behavioural cloning: how the architect models the builder, and how the builder imitates itself."""
