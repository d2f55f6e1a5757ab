"""Pictures of stacking. Only this package needs pygame."""
