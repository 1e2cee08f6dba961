"""Sees all traits, so nothing here may choose what CONTRA tests: the ordinary scan."""
