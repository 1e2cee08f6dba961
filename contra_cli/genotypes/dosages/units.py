"""Dosages as a .pgen holds them: 16 bits each, in which 16,384 is one copy."""

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genotypes.calls import DOSAGE, MISSING, ONE, TWO, ZERO
from contra_cli.genotypes.twobit.packed import padded_size
from contra_cli.genotypes.twobit.packing import pack_fields
from contra_cli.jit import inlined, kernel

COPY = 16384
ABSENT = 65535
OF_CALLS = np.where(np.arange(4) == MISSING, ABSENT, COPY * DOSAGE).astype(np.uint16)
_STEP = np.float32(1 / COPY)
_Four = tuple[np.float32, np.float32, np.float32, np.float32]


@kernel
def from_floats(dosages: Array, out: Array) -> None:
    """A negative one is missing."""
    for j in range(len(dosages)):
        row, target = dosages[j], out[j]
        for i in range(len(row)):
            target[i] = ABSENT if row[i] < 0 else np.int32(row[i] * np.float32(COPY) + np.float32(0.5))


@inlined
def to_float(unit: int) -> float:
    """NaN if it is missing."""
    return np.float32(np.nan) if unit == ABSENT else np.float32(unit) * _STEP  # type: ignore[return-value]


@kernel
def to_floats(units: Array, rows: Array) -> Array:
    dosages = np.empty((len(rows), units.shape[1]), np.float32)
    for k in range(len(rows)):
        row, out = units[rows[k]], dosages[k]
        for i in range(len(row)):
            out[i] = to_float(row[i])
    return dosages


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


def nearest_calls(units: Array) -> Array:
    """As rows of two-bit codes. A tie is heterozygous, whichever allele is counted."""
    return pack_fields(_nearest(units, padded_size(units.shape[1])))


@kernel
def _nearest(units: Array, width: int) -> Array:
    calls = np.empty((len(units), width), np.uint8)
    for j in range(len(units)):
        row, out = units[j], calls[j]
        for i in range(len(row)):
            homozygous = ZERO if row[i] < COPY // 2 else TWO
            call = ONE if (row[i] >= COPY // 2) & (row[i] <= 3 * COPY // 2) else homozygous
            out[i] = MISSING if row[i] == ABSENT else call
        for i in range(len(row), width):
            out[i] = MISSING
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


@inlined
def _power(unit: int, power: int) -> float:
    dosage = _centred(unit, np.float32(0))  # type: ignore[arg-type]
    return np.float32(unit == ABSENT) if power == 0 else dosage if power == 1 else dosage * dosage  # type: ignore[return-value]


@inlined
def _plus(sums: _Four, x: float, values: _Four) -> _Four:
    return sums[0] + x * values[0], sums[1] + x * values[1], sums[2] + x * values[2], sums[3] + x * values[3]


@kernel
def products(units: Array, columns: Array, power: int) -> Array:
    """(variants, columns): the sums of dosage ** power × column, or for 0 those of the missing samples.

    `columns` has a row for each. Four by four stay in registers, which beats converting for BLAS.
    """
    sums = np.empty((len(units), len(columns)), np.float32)
    zero, last, widest = np.float32(0), len(units) - 1, len(columns) - 1
    for j in range(0, len(units), 4):
        rows = j, min(j + 1, last), min(j + 2, last), min(j + 3, last)
        for k in range(0, len(columns), 4):
            own = k, min(k + 1, widest), min(k + 2, widest), min(k + 3, widest)
            a = b = c = d = zero, zero, zero, zero
            for i in range(units.shape[1]):
                values = columns[own[0], i], columns[own[1], i], columns[own[2], i], columns[own[3], i]
                a = _plus(a, _power(units[rows[0], i], power), values)
                b = _plus(b, _power(units[rows[1], i], power), values)
                c = _plus(c, _power(units[rows[2], i], power), values)
                d = _plus(d, _power(units[rows[3], i], power), values)
            for at in range(4):
                sums[rows[0], own[at]], sums[rows[1], own[at]] = a[at], b[at]
                sums[rows[2], own[at]], sums[rows[3], own[at]] = c[at], d[at]
    return sums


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
