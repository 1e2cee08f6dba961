"""Imputed genotypes, which are any number of copies from 0 to 2."""
