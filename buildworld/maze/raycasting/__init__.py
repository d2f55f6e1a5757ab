"""The first-person view, in NumPy and Numba alone."""
