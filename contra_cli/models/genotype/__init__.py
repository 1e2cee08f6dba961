"""Conditionals, response models and the ordinary scan, on packed genotypes."""
