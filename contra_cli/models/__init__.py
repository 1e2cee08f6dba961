"""Conditionals and response models."""
