"""Arithmetic between one packed variant and a per-sample vector.

The vector is held as four lanes, one for each place in a byte, so that decoding is a vector shift.
"""

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genetics.packed import padded_size
from contra_cli.jit import kernel


def to_lanes(values: Array) -> Array:
    """(..., samples) to (..., 4, bytes), padded with zeros."""
    *outer, n_samples = values.shape
    padded = np.zeros((*outer, padded_size(n_samples)), np.float32)
    padded[..., :n_samples] = values
    return np.ascontiguousarray(padded.reshape(*outer, -1, 4).swapaxes(-1, -2))


def from_lanes(lanes: Array, n_samples: int) -> Array:
    return lanes.reshape(4, -1).T.ravel()[:n_samples]


@kernel
def level_of(byte: int, low_bit: int, levels: tuple[float, float, float, float]) -> float:
    if_low_clear = levels[2] if byte & (low_bit << 1) else levels[0]
    if_low_set = levels[3] if byte & (low_bit << 1) else levels[1]
    return if_low_set if byte & low_bit else if_low_clear


@kernel
def add_variant(row: Array, levels: Array, weight: float, out: Array) -> None:
    """Add weight × the level of each sample's code."""
    scale = np.float32(weight)
    scaled = (levels[0] * scale, levels[1] * scale, levels[2] * scale, levels[3] * scale)
    for lane in range(4):
        for b in range(len(row)):
            out[lane, b] += level_of(row[b], 1 << 2 * lane, scaled)
