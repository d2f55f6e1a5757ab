"""What is stored: versioned records, atomic writes, locks and a checked log."""
