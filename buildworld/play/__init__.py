"""People at the keyboard. Importing any module here loads pygame."""
