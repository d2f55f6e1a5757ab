"""Playing episodes, and saying how well they went."""
