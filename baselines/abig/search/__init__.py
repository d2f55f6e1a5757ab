"""The architect's planning: tree search through the world's model and the learned model of the builder."""
