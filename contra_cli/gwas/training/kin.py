"""What the training samples show of relatives."""

import numpy as np

from contra_cli.arrays import Array
from contra_cli.gwas.cohort.relationship import Relationship

# Chosen:
_UNRELATED_PAIRS = 100  # added, which shrinks the resemblance to 0 where there are few relatives
_MOST_RESEMBLANCE = 0.9


def score_inflation(residuals: Array, relationship: Relationship) -> Array:
    """For each split. Inflated z-scores would fill its model with family effects."""
    return np.sqrt(relationship.train_variance(residuals).clip(1))


def family_resemblance(residuals: Array, families: Array) -> float:
    """The correlation of relatives' residuals."""
    sizes = np.bincount(families)
    products = (np.bincount(families, residuals) ** 2 - np.bincount(families, residuals**2))[sizes > 1].sum()
    covariance = products / (sizes @ (sizes - 1) + _UNRELATED_PAIRS)
    variance = max(float(residuals @ residuals), 1e-12) / len(residuals)
    return float(np.clip(covariance / variance, 0, _MOST_RESEMBLANCE))
