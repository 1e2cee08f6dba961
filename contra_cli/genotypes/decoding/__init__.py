"""VCF, BCF and BGEN, which are too slow to read on every pass and so are decoded once."""
