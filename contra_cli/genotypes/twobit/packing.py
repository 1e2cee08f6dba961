"""Rows of PLINK 1 two-bit codes: 00 two ALT, 01 missing, 10 one ALT, 11 no ALT; first sample lowest."""

from typing import Protocol

import numpy as np

from contra_cli.arrays import Array, runs
from contra_cli.jit import kernel

_ALL_MISSING = 0b01010101
_SHIFTS = np.arange(0, 8, 2, dtype=np.uint8)
_CALLS_AT_ONCE = 1 << 20


class GenotypeSource(Protocol):
    def read_into(self, indices: Array, rows: Array) -> None:
        """Fill the first ceil(samples / 4) bytes of each of the C-contiguous rows. Thread-safe."""


def file_width(sample_count: int) -> int:
    return -(-sample_count // 4)


def padded_width(sample_count: int) -> int:
    return 16 * -(-sample_count // 64)


def batches(variant_count: int, sample_count: int) -> list[slice]:
    """Runs of variants small enough to hold unpacked."""
    return runs(variant_count, _CALLS_AT_ONCE // sample_count)


def mark_padding_missing(rows: Array, sample_count: int) -> None:
    whole, spare = divmod(sample_count, 4)
    if spare:
        used = (1 << 2 * spare) - 1
        rows[:, whole] = rows[:, whole] & used | _ALL_MISSING & ~used
    rows[:, file_width(sample_count) :] = _ALL_MISSING


@kernel
def pack_fields(fields: Array) -> Array:
    """The lowest two bits of each byte, four to a byte."""
    rows = np.empty((len(fields), -(-fields.shape[1] // 4)), np.uint8)
    padded = np.zeros(4 * rows.shape[1], np.uint8)
    quads = padded.view(np.uint32)
    for j in range(len(rows)):
        for i in range(fields.shape[1]):
            padded[i] = fields[j, i] & 3
        for b in range(len(quads)):
            rows[j, b] = quads[b] | quads[b] >> 6 | quads[b] >> 12 | quads[b] >> 18
    return rows


def pack_alt_counts(counts: Array) -> Array:
    """From int8 (variants, samples) counts of ALT, with -9 for missing, whose lowest bits are 11."""
    rows = pack_fields(np.ascontiguousarray(counts).view(np.uint8))
    return ~(rows ^ rows >> 1 & _ALL_MISSING)


def reorder_samples(rows: Array, order: Array) -> None:
    """In place, so that sample i becomes the one that was at order[i]."""
    byte, shift = order // 4, _SHIFTS[order % 4]
    for batch in batches(len(rows), len(order)):
        rows[batch, : file_width(len(order))] = pack_fields(rows[batch].take(byte, axis=1) >> shift)
