"""Parts of the genome so far apart that only ancestry and kinship, and no LD, tie them together."""

from itertools import pairwise

import numpy as np

from contra_cli.arrays import Array
from contra_cli.gwas.cohort.variant_qc import Passed

# Chosen:
_SHORTEST_PIECE = 10**7  # base pairs
_PIECES = 4  # of a chromosome that is alone; LD crosses each cut, so they are few
_MOST_SEGMENTS = 32


def find_segments(passed: Passed, markers: Array) -> list[slice]:
    """Of the markers: whole sequences, with small ones pooled and a dominant one cut."""
    if not len(markers):
        return []
    positions = passed.positions[markers]
    _, firsts, sizes = np.unique(passed.sites.sequence[markers], return_index=True, return_counts=True)
    lengths = positions[firsts + sizes - 1] - positions[firsts]
    pieces = np.minimum(_PIECES * sizes // len(markers), lengths // _SHORTEST_PIECE).clip(1)
    starts = np.concatenate(
        [
            first + size * np.arange(count) // count
            for first, size, count in zip(firsts, sizes, pieces, strict=True)
        ]
    )
    pooled = starts[np.unique(_MOST_SEGMENTS * starts // len(markers), return_index=True)[1]]
    return [slice(start, stop) for start, stop in pairwise([*pooled.tolist(), len(markers)])]


def is_one_region(passed: Passed, markers: Array) -> bool:
    """If so, the markers cannot tell ancestry or kinship from their own LD."""
    return len(find_segments(passed, markers)) == 1


def is_one_sequence(passed: Passed, markers: Array) -> bool:
    return len(np.unique(passed.sites.sequence[markers])) == 1
