"""Arithmetic between one packed variant and a per-sample vector.

The vector is held as four lanes, one for each place in a byte, so that decoding is a vector shift.
"""

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genotypes.calls import DOSAGE, MISSING
from contra_cli.genotypes.twobit.packed import padded_size
from contra_cli.inference.shrinkage import soft_threshold
from contra_cli.jit import inlined, kernel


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


@kernel
def _in_sample_order(lanes: Array) -> Array:
    values = np.empty(lanes.size, np.float32)
    for b in range(lanes.shape[1]):
        for lane in range(4):
            values[4 * b + lane] = lanes[lane, b]
    return values


@kernel
def sum_variants(packed: Array, levels: Array, weights: Array) -> Array:
    lanes = np.zeros((4, packed.shape[1]), np.float32)
    for j in range(len(packed)):
        add_variant(packed[j], levels, weights[j], lanes)
    return _in_sample_order(lanes)


@kernel
def add_centred(packed: Array, lanes: Array, rows: Array, means: Array, weights: Array) -> Array:
    levels = np.empty(4, np.float32)
    for k, row in enumerate(rows):
        for code in range(4):
            levels[code] = (DOSAGE[code] - means[row]) * (code != MISSING)
        add_variant(packed[row], levels, weights[k], lanes)
    return _in_sample_order(lanes)


@kernel
def _centred_levels(mean: float) -> tuple[float, float, float, float]:
    return np.float32(2 - mean), np.float32(0), np.float32(1 - mean), np.float32(-mean)  # type: ignore[return-value]


@kernel
def dot_centred(packed: Array, lanes: Array, means: Array) -> Array:
    totals = np.empty(len(packed))
    for j in range(len(packed)):
        row, levels, total = packed[j], _centred_levels(means[j]), np.float32(0)
        for lane in range(4):
            for b in range(len(row)):
                total += level_of(row[b], 1 << 2 * lane, levels) * lanes[lane, b]
        totals[j] = total
    return totals


@kernel
def decode_centred(packed: Array, means: Array) -> Array:
    values = np.empty((len(packed), 4 * packed.shape[1]), np.float32)
    for j in range(len(packed)):
        row, levels, out = packed[j], _centred_levels(means[j]), values[j]
        for b in range(len(row)):
            for lane in range(4):
                out[4 * b + lane] = level_of(row[b], 1 << 2 * lane, levels)
    return values


@inlined
def coordinate_step(
    k: int, gradient: np.float32, curvature: np.float32, penalties: Array, beta: Array, curvatures: Array
) -> float:
    """Update one term's coefficient and curvature, and return how far the former moved."""
    curvatures[k] = curvature + 1e-6
    move = soft_threshold(beta[k] * curvatures[k] + gradient, penalties[k]) / curvatures[k] - beta[k]
    beta[k] += move
    return move


@kernel
def sweep(
    packed: Array,
    rows: Array,
    levels: Array,
    penalties: Array,
    moving: Array,
    beta: Array,
    curvatures: Array,
    weights: Array,
    residuals: Array,
    change: Array,
) -> float:
    largest = 0.0
    for k in range(len(rows)):
        if not moving[k]:
            continue
        row, own = packed[rows[k]], (levels[k, 0], levels[k, 1], levels[k, 2], levels[k, 3])
        gradient = curvature = np.float32(0)
        for lane in range(4):
            for b in range(len(row)):
                x = level_of(row[b], 1 << 2 * lane, own)
                weighted = x * weights[lane, b]
                gradient += x * residuals[lane, b] - weighted * change[lane, b]
                curvature += x * weighted
        move = coordinate_step(k, gradient, curvature, penalties, beta, curvatures)
        if move:
            add_variant(row, levels[k], move, change)
            largest = max(largest, abs(move) * curvatures[k])
    return largest
