"""Sees held-out traits, and chooses nothing: CONTRA's p-values."""
