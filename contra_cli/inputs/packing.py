"""Rows of PLINK 1 two-bit codes: 00 two ALT, 01 missing, 10 one ALT, 11 no ALT; first sample lowest."""

from typing import Protocol

import numpy as np

from contra_cli.arrays import Array

MISSING = 0b01
_ALL_MISSING = 0b01010101
_SHIFTS = np.arange(0, 8, 2, dtype=np.uint8)
_FIELDS = (np.arange(256, dtype=np.uint8)[:, None] >> _SHIFTS) & 3
# By an ALT count's lowest two bits, which are 11 for the missing count -9.
_CODE_OF_COUNT = np.array([0b11, 0b10, 0b00, MISSING], np.uint8)
_BYTE_OF_COUNTS = (_CODE_OF_COUNT[_FIELDS] << _SHIFTS).sum(axis=1).astype(np.uint8)
_CALLS_AT_ONCE = 1 << 22


class GenotypeSource(Protocol):
    def read_into(self, indices: Array, rows: Array) -> None:
        """Fill the first ceil(samples / 4) bytes of each of the C-contiguous rows. Thread-safe."""


def file_width(sample_count: int) -> int:
    return -(-sample_count // 4)


def padded_width(sample_count: int) -> int:
    return 16 * -(-sample_count // 64)


def batches(variant_count: int, sample_count: int) -> list[slice]:
    """Runs of variants small enough to hold unpacked."""
    step = max(1, _CALLS_AT_ONCE // sample_count)
    return [slice(start, start + step) for start in range(0, variant_count, step)]


def mark_padding_missing(rows: Array, sample_count: int) -> None:
    whole, spare = divmod(sample_count, 4)
    if spare:
        used = (1 << 2 * spare) - 1
        rows[:, whole] = rows[:, whole] & used | _ALL_MISSING & ~used
    rows[:, file_width(sample_count) :] = _ALL_MISSING


def _pack(fields: Array) -> Array:
    padded = np.zeros((len(fields), 4 * file_width(fields.shape[1])), np.uint8)
    np.bitwise_and(fields, 3, out=padded[:, : fields.shape[1]])
    words = padded.view("<u4")
    words *= np.uint32(0x01041040)  # Gathers a word's four fields in its top byte.
    return padded[:, 3::4]


def pack_alt_counts(counts: Array) -> Array:
    """From int8 (variants, samples) counts of ALT, with -9 for missing."""
    return _BYTE_OF_COUNTS[_pack(counts.view(np.uint8))]


def reorder_samples(rows: Array, order: Array) -> None:
    """In place, so that sample i becomes the one that was at order[i]."""
    byte, shift = order // 4, _SHIFTS[order % 4]
    for batch in batches(len(rows), len(order)):
        rows[batch, : file_width(len(order))] = _pack(rows[batch].take(byte, axis=1) >> shift)
