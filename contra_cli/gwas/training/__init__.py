"""Sees training samples' traits only: scores, anchors, L1 models and weights."""
