"""Models of one feature given the others. They never see the target."""
