"""Packed genotypes recoded and transposed for the table lookups of `products`."""

from typing import NamedTuple

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genotypes.twobit.bits import lowest_bit, popcount
from contra_cli.genotypes.twobit.packed import BIT, LOW_BITS, missing_bits, words
from contra_cli.jit import kernel

_PAIRS, _NIBBLES = np.uint64(0x3333333333333333), np.uint64(0x0F0F0F0F0F0F0F0F)


class Digits(NamedTuple):
    """Variants laid out for products. That costs about one product, and serves any number."""

    digits: Array  # (words, variants): a byte is four dosages in base 3, with 0 for a missing call
    missing: Array  # the samples without a call, variant after variant
    edges: Array  # where each variant's run of them begins

    @classmethod
    def of(cls, packed: Array) -> Digits:
        rows = words(packed)
        # An odd number of cache lines a row, or the transposition would keep hitting one cache set.
        digits = np.empty((rows.shape[1], (len(rows) + 7) // 16 * 16 + 8), np.uint64)
        edges = np.zeros(len(rows) + 1, np.int64)
        _transpose_digits(rows, digits, edges)
        missing = np.empty(edges[-1] + 1, np.int32)
        _list_missing(rows, missing)
        return cls(digits, missing, edges)

    @property
    def n_variants(self) -> int:
        return len(self.edges) - 1


@kernel
def _transpose_digits(rows: Array, digits: Array, edges: Array) -> None:
    recoded = np.empty((8, rows.shape[1]), np.uint64)
    for first in range(0, len(rows), 8):
        for j in range(min(8, len(rows) - first)):
            row, own, n_missing = rows[first + j], recoded[j], 0
            for w in range(len(row)):
                carriers = ~row[w] & LOW_BITS
                dosages = carriers + (carriers & ~(row[w] >> BIT))
                pairs = (dosages & _PAIRS) + np.uint64(3) * (dosages >> np.uint64(2) & _PAIRS)
                own[w] = (pairs & _NIBBLES) + np.uint64(9) * (pairs >> np.uint64(4) & _NIBBLES)
                n_missing += popcount(missing_bits(row[w]))
            edges[first + j + 1] = edges[first + j] + n_missing
        for w in range(rows.shape[1]):
            line = digits[w, first : first + 8]
            for j in range(8):
                line[j] = recoded[j, w]


@kernel
def _list_missing(rows: Array, missing: Array) -> None:
    count = np.uint64(0)
    for j in range(len(rows)):
        row = rows[j]
        for w in range(len(row) // 2):
            bits = missing_bits(row[2 * w]) | missing_bits(row[2 * w + 1]) << BIT
            while True:  # Writing first spares a mispredicted branch at each lone missing call.
                place = lowest_bit(bits)
                missing[count] = 64 * w + (place >> 1) + 32 * (place & 1)
                count += np.uint64(bits != 0)
                bits &= bits - BIT
                if not bits:
                    break
