"""Rigid-body physics, for `physics="mujoco"`. Only `simulation` needs MuJoCo itself."""
