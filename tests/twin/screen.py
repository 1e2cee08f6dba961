"""What a training z-score is worth: the thresholds, the weights and the reserve."""

import numpy as np
from scipy import special

TRAIN_FRACTION = 0.8
PLANNING_FDR = 0.13


def boundary(n_tags, nulls):
    """The z-score that this many of the distinct tests pass by chance."""
    return -special.ndtri(min(nulls / n_tags, 0.01) / 2)


def selection_boundary(n_tags, training_z):
    p = np.sort(2 * special.ndtr(-training_z))
    ranks = np.arange(1, len(p) + 1)
    signals = ranks[p <= PLANNING_FDR * ranks / n_tags].max(initial=0)
    return boundary(n_tags, nulls=min(PLANNING_FDR * (signals + 3), 30))


def threshold(boundary):
    """The training z-score that leaves the test samples 2.8 to show."""
    return max((boundary - 2.8 * np.sqrt(1 - TRAIN_FRACTION)) / np.sqrt(TRAIN_FRACTION), 1)


def weight(boundary, training_z):
    needed = (boundary - np.sqrt(TRAIN_FRACTION) * training_z) / np.sqrt(1 - TRAIN_FRACTION)
    return min(special.ndtr(-needed) / special.ndtr(-1.9), 1)


def shares(weights, n_splits):
    total = sum(weights.values())
    reserve = (1 - 1 / n_splits) * (0.1 * total + 4)
    return {variant: own / (total + reserve) for variant, own in weights.items()}
