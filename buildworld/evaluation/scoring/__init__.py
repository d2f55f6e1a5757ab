"""`buildworld score`: one agent with the strangers of a first-contact suite."""
