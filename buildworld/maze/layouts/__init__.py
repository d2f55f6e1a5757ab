"""A maze's map: read from text or generated, and the shortest paths through it."""
