"""What is measured of a protocol, and what `report` makes of the paper's studies."""
