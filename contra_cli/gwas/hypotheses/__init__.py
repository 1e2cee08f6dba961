"""Sees no trait: LD blocks, and the variants that flank them."""
