"""Reading a maze's episodes, and scoring the paths that were walked in them."""
