"""Walks: reading those of people and agents, and having explorers walk."""
