"""Studies with people in the maze."""
