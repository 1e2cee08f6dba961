"""QC, LD, blocks, PCs and kinship, on packed genotypes."""
