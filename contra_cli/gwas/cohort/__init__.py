"""Sees no trait: QC, sex and ploidy, pruning, PCs, relatives and covariates."""
