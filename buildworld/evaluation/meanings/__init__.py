"""`buildworld meanings`: why a pair failed, or how it came to work."""
