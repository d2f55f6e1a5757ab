"""People at the keyboard. Importing any module here loads pygame."""

PROCEDURES = {"Maze-v0": f"{__name__}.maze.walking"}
"""The environments that people play in a way of their own, each with the module whose `play` does so.
Any other is played by `episodes.play`."""
