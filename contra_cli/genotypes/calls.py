"""The four kinds of hard call, by copies of the counted allele, and tables with an entry for each."""

import numpy as np

from contra_cli.arrays import Array
from contra_cli.jit import inlined

TWO, MISSING, ONE, ZERO = range(4)
DOSAGE = np.array([2.0, 0.0, 1.0, 0.0])


def called(counts: Array) -> Array:
    return counts[..., TWO] + counts[..., ONE] + counts[..., ZERO]


def mean_dosage(counts: Array) -> Array:
    return counts @ DOSAGE / np.maximum(called(counts), 1)


def sum_of_squares(counts: Array) -> Array:
    """About the mean, over the called samples."""
    return counts @ DOSAGE**2 - called(counts) * mean_dosage(counts) ** 2


def varies(counts: Array) -> Array:
    return np.maximum(np.maximum(counts[..., TWO], counts[..., ONE]), counts[..., ZERO]) < called(counts)


def centred_levels(means: Array) -> Array:
    """(variants, 4): each call's dosage less the mean, which a missing call takes."""
    return (DOSAGE - means[..., None]) * (np.arange(4) != MISSING)


@inlined
def level_of(call: int, levels: tuple[float, float, float, float]) -> float:
    """`levels[call]`, in a form that compiles to vector instructions."""
    homozygous = levels[TWO] if call == TWO else levels[ZERO]
    other = levels[ONE] if call == ONE else levels[MISSING]
    return homozygous if (call == TWO) | (call == ZERO) else other


@inlined
def level_at(dosage: float, levels: tuple[float, float, float, float]) -> float:
    """Between those of the calls on either side. NaN is missing."""
    low, high = levels[ONE] - levels[ZERO], levels[TWO] - levels[ONE]
    between = levels[ONE] + (dosage - np.float32(1)) * (high if dosage > 1 else low)
    return between if dosage == dosage else levels[MISSING]  # type: ignore[return-value]
