"""What `report` makes of a study of teaching."""
