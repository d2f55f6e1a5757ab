"""Episodes kept as JSON Lines: recording them, reading them, and playing them again."""
