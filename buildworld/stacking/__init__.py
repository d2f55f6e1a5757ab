"""Fetch-style stacking: a gripper and three cubes on a table."""
