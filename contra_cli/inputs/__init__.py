"""Readers of genotypes, phenotypes, covariates and tables."""
