"""P-values below the floor of snps.tsv."""

import numpy as np
from scipy import special

from contra_cli.arrays import Array
from contra_cli.inference.tails import SMALLEST_P

_FLOOR = 2 * SMALLEST_P  # Derived: each of a saddlepoint's two tails stops at SMALLEST_P.
# As -log10 p. A double loses digits from 307.7, which leaves this much room to keep the smallest in order.
_LAST_EXACT, _LIMIT = 305, 307
_ROUNDING = 0.02  # Derived: above what six digits of BETA and SE can add to -log10 p at the floor.


def minus_log10_p(p: Array, z: Array, freedom: int | None) -> Array:
    """Of `p`, or at its floor of `z`, which is normal or else Student's t with this `freedom`."""
    heights = np.abs(np.log10(p))
    floored = p <= _FLOOR
    size = np.abs(z[floored])
    log_p = np.log(2) + special.log_ndtr(-size) if freedom is None else _log_t_tails(size, freedom)
    heights[floored] = np.fmax(heights[floored], -log_p / np.log(10))
    return heights


def _log_t_tails(t: Array, freedom: int) -> Array:
    """The log of both tails, which scipy rounds to 0: two terms of a series, out by about 3 / t⁴."""
    half, ratio = freedom / 2, freedom / t**2
    first = -half * np.log1p(1 / ratio) + np.log1p(ratio) / 2 - np.log(half) - special.betaln(half, 0.5)
    return first + np.log1p(-ratio / (freedom + 2))


def readable_p(p: Array, heights: Array) -> Array:
    """P-values that a double can hold. Below 1e-305 they are upper bounds, in the right order.

    LDSC drops a variant whose p-value reads as 0, and PLINK makes the first of tied variants a clump's index.
    """
    squeezed = _LIMIT - (_LIMIT - _LAST_EXACT) * _LAST_EXACT / heights.clip(min=_LAST_EXACT)
    return np.where(p <= _FLOOR, 10 ** -np.minimum(heights, squeezed), p)


def count_stuck(p: Array, heights: Array) -> int:
    """The p-values at the floor for which BETA / SE says no more than that."""
    floored = p <= _FLOOR
    return int((heights[floored] < _ROUNDING - np.log10(p[floored])).sum())
