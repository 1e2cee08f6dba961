"""Genotypes, read a chunk of variants at a time. Only this folder knows how they are laid out."""
