"""Models of the target."""
