"""Distances along the genome, also where the positions give only an order, or not even that."""

import numpy as np

from contra_cli.arrays import Array

# Chosen:
_LONGEST_TIE = 16  # variants; the alleles of one site, and repeated probes, make shorter ones
_LEAST_MEAN_SPACING = 2  # base pairs; closer positions are ranks, or in other units
_USUAL_SPACING = 5000  # base pairs, as on an array


def working_positions(sequences: Array, positions: Array) -> Array:
    """The positions of variants in genome order, spaced out where they say nothing of distance."""
    _, starts, sizes = np.unique(sequences, return_index=True, return_counts=True)
    steps = np.diff(positions, prepend=0)
    steps[starts] = 1
    runs = np.cumsum(steps != 0)
    spans = positions[starts + sizes - 1] - positions[starts]
    is_crowded = (sizes > _LONGEST_TIE) & (spans < _LEAST_MEAN_SPACING * sizes)
    is_tied = (np.bincount(runs)[runs] > _LONGEST_TIE) & (steps == 0)
    added = np.cumsum(is_tied | is_crowded.repeat(sizes))
    return positions + _USUAL_SPACING * (added - added[starts].repeat(sizes))
