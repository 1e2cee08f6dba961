"""Simulated cohorts, traits and the paper's data sets."""
