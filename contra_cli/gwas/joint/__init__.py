"""Sees all traits, so nothing here may choose what CONTRA tests: the scan and the joint model."""
