"""Controlled selection of genetic loci by the contrarian randomization test."""

__version__ = "0.1.0"
