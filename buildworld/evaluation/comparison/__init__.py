"""`compare`: who plays, the playing, its journal on disk, and the results."""
