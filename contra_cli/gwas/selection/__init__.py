"""Sees all traits: guards against calling errors, the combination of splits, and the FDR."""
