"""What is stored: versioned records, atomic writes and locks."""
