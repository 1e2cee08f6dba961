"""Dosages as a .pgen holds them: 16 bits each, in which 16,384 is one copy."""

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genotypes.calls import DOSAGE, MISSING, ONE, TWO, ZERO
from contra_cli.jit import inlined, kernel

COPY = 16384
ABSENT = 65535
OF_CALLS = np.where(np.arange(4) == MISSING, ABSENT, COPY * DOSAGE).astype(np.uint16)
_STEP = np.float32(1 / COPY)


@kernel
def from_floats(dosages: Array, out: Array) -> None:
    """A negative one is missing."""
    for j in range(len(dosages)):
        row, target = dosages[j], out[j]
        for i in range(len(row)):
            target[i] = ABSENT if row[i] < 0 else np.int32(row[i] * np.float32(COPY) + np.float32(0.5))


@kernel
def recount(units: Array, swapped: Array, haploid: Array, males: Array) -> None:
    """In place: count the other allele, and drop a male's outright heterozygous call, in the masked rows."""
    for j in range(len(units)):
        row = units[j]
        if swapped[j]:
            for i in range(len(row)):
                row[i] = ABSENT if row[i] == ABSENT else 2 * COPY - row[i]
        if haploid[j]:
            for i in range(len(row)):
                row[i] = ABSENT if males[i] & (row[i] == COPY) else row[i]


@kernel
def best_guesses(units: Array) -> Array:
    """The nearest calls. A tie is heterozygous, whichever allele is counted."""
    calls = np.empty(units.shape, np.uint8)
    for j in range(len(units)):
        row, out = units[j], calls[j]
        for i in range(len(row)):
            homozygous = ZERO if row[i] < COPY // 2 else TWO
            call = ONE if (row[i] >= COPY // 2) & (row[i] <= 3 * COPY // 2) else homozygous
            out[i] = MISSING if row[i] == ABSENT else call
    return calls


@inlined
def _centred(unit: int, mean: float) -> float:
    return np.float32(0) if unit == ABSENT else np.float32(unit) * _STEP - mean  # type: ignore[return-value]


@kernel
def centred(units: Array, means: Array) -> Array:
    values = np.empty(units.shape, np.float32)
    for j in range(len(units)):
        row, out, mean = units[j], values[j], np.float32(means[j])
        for i in range(len(row)):
            out[i] = _centred(row[i], mean)  # type: ignore[arg-type]
    return values


@kernel
def dot_centred(units: Array, values: Array, means: Array) -> Array:
    totals = np.empty(len(units))
    for j in range(len(units)):
        row, mean, total = units[j], np.float32(means[j]), np.float32(0)
        for i in range(len(row)):
            total += _centred(row[i], mean) * values[i]  # type: ignore[arg-type]
        totals[j] = total
    return totals


@kernel
def add_centred(units: Array, rows: Array, means: Array, weights: Array, out: Array) -> None:
    for k in range(len(rows)):
        row, mean, weight = units[rows[k]], np.float32(means[k]), np.float32(weights[k])
        for i in range(len(row)):
            out[i] += weight * _centred(row[i], mean)  # type: ignore[arg-type]


@kernel
def power_sums(units: Array, samples: Array) -> Array:
    """(variants, 4): exact sums over the masked samples of 1, dosage, its square and its doubt, f (1 - f)."""
    sums = np.empty((len(units), 4))
    for j in range(len(units)):
        row = units[j]
        called = total = squares = doubt = np.int64(0)
        for i in range(len(row)):
            counts = samples[i] & (row[i] != ABSENT)
            unit = np.uint32(row[i] if counts else 0)
            fraction = np.uint32(unit & (COPY - 1))
            called += counts
            total += np.int64(unit)
            squares += np.int64(np.uint32(unit * unit))
            doubt += np.int64(np.uint32(fraction * (COPY - fraction)))
        sums[j, 0], sums[j, 1], sums[j, 2], sums[j, 3] = (
            called,
            total / COPY,
            squares / COPY**2,
            doubt / COPY**2,
        )
    return sums
