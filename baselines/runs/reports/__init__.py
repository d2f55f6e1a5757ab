"""`report`: run folders as tables over seeds, learning curves and a page."""
