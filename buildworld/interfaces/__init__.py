"""The ways into a world: each is written once, for every environment."""
