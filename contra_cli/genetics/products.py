"""Products of packed genotypes with a few dense columns, without decoding them.

A byte holds four samples, so a table of its 256 possible contributions replaces 4 × 16
multiplications by one vector addition. That is several times faster than decoding for BLAS.
"""

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genetics.bits import VECTOR_BYTES, add_vectors, lowest_bit
from contra_cli.genetics.packed import BIT, ONE, TWO, missing_bits, padded_size, words
from contra_cli.jit import kernel

LARGEST_INTEGER = 127  # With this, the 128 samples between flushes cannot overflow 16 bits.
_FLUSH_BYTES = 32


def _vectors(count: int, dtype: np.dtype | type) -> Array:
    """Zeroed vectors, each on one cache line."""
    raw = np.zeros((count + 1) * VECTOR_BYTES, np.uint8)
    start = -raw.ctypes.data % VECTOR_BYTES
    return (
        raw[start : start + count * VECTOR_BYTES]
        .view(dtype)
        .reshape(count, VECTOR_BYTES // np.dtype(dtype).itemsize)
    )


class Columns:
    """Per-sample columns, laid out for products with packed genotypes.

    Integers up to `LARGEST_INTEGER` go twice as fast as floats. The last `squared` columns
    multiply the squared dosage.
    """

    def __init__(self, values: Array, squared: int = 0) -> None:
        n_samples, self._width = values.shape
        self._dtype = np.dtype(np.int16 if values.dtype.kind == "i" else np.float32)
        self._totals = values.sum(axis=0, dtype=np.float64)
        of_two = np.where(np.arange(self._width) < self._width - squared, 2, 4).astype(self._dtype)
        lanes = VECTOR_BYTES // self._dtype.itemsize
        self._groups = []
        for start in range(0, self._width, lanes):
            part = values[:, start : start + lanes]
            one, two = _vectors(padded_size(n_samples), self._dtype), np.zeros(lanes, self._dtype)
            one[:n_samples, : part.shape[1]], two[: part.shape[1]] = part, of_two[start : start + lanes]
            self._groups.append((one, two))

    def sums(self, packed: Array) -> tuple[Array, Array]:
        """Over each variant's called samples, the sums of dosage × column and of the column alone."""
        weighted, absent = [], []
        for one, two in self._groups:
            totals = np.zeros((2, len(packed), len(two)), np.float32)
            scratch = [_vectors(count, self._dtype) for count in (32, 8 * 256, len(packed))]
            _lookup_sums(packed, one, two, *scratch, totals[0])
            _missing_sums(words(packed), one, scratch[2], totals[1])
            weighted.append(totals[0])
            absent.append(totals[1])
        return np.hstack(weighted)[:, : self._width], self._totals - np.hstack(absent)[:, : self._width]

    def centred_sums(self, packed: Array, means: Array) -> Array:
        """The sums of (dosage - mean) × column, where a missing call takes the mean."""
        weighted, plain = self.sums(packed)
        return weighted - means[:, None] * plain


@kernel
def _lookup_sums(
    packed: Array, one: Array, two: Array, nibbles: Array, tables: Array, partial: Array, totals: Array
) -> None:
    n_bytes = packed.shape[1]
    flat_partial, flat_totals = partial.reshape(-1), totals.reshape(-1)
    for start in range(0, n_bytes, 8):
        _fill_tables(one, two, 4 * start, nibbles, tables)
        for j in range(len(packed)):
            at = packed[j, start : start + 8]
            low = (at[0] + 0, at[1] + 256, at[2] + 512, at[3] + 768)
            high = (at[4] + 1024, at[5] + 1280, at[6] + 1536, at[7] + 1792)
            add_vectors(partial, j, tables, low + high)
        if (start + 8) % _FLUSH_BYTES == 0 or start + 8 == n_bytes:
            for i in range(len(flat_partial)):
                flat_totals[i] += flat_partial[i]
                flat_partial[i] = 0


@kernel
def _fill_tables(one: Array, two: Array, first_sample: int, nibbles: Array, tables: Array) -> None:
    tables.reshape(-1)[:] = 0
    for byte in range(8):
        nibbles.reshape(-1)[:] = 0
        for place in range(4):
            sample, half, shift = first_sample + 4 * byte + place, 16 * (place >> 1), 2 * (place & 1)
            for other in range(4):
                rest = half + (other << (2 - shift))
                add_vectors(nibbles, rest + (ONE << shift), one, (sample,))
                for k in range(len(two)):
                    nibbles[rest + (TWO << shift), k] += two[k] * one[sample, k]
        for value in range(256):
            add_vectors(tables, 256 * byte + value, nibbles, (value & 15, 16 + (value >> 4)))


@kernel
def _missing_sums(rows: Array, values: Array, partial: Array, totals: Array) -> None:
    found = np.empty(rows.shape[1] + 1, np.int64)
    for j in range(len(rows)):
        n_found = 0
        for w in range(rows.shape[1]):  # Listing first spares a mispredicted branch at each such word.
            found[n_found] = w
            n_found += missing_bits(rows[j, w]) != 0
        for i in range(n_found):
            bits = missing_bits(rows[j, found[i]])
            while bits:
                add_vectors(partial, 0, values, (32 * found[i] + (lowest_bit(bits) >> 1),))
                bits &= bits - BIT
            if i % 8 == 7 or i == n_found - 1:
                for k in range(totals.shape[1]):
                    totals[j, k] += partial[0, k]
                    partial[0, k] = 0


def combine_variants(packed: Array, means: Array, weights: Array, n_samples: int) -> Array:
    """(samples, k): the sum over variants of (dosage - mean) × weight, for k columns of weights."""
    lanes = VECTOR_BYTES // 4
    parts = []
    for start in range(0, weights.shape[1], lanes):
        part = weights[:, start : start + lanes]
        plain, imputed = _vectors(len(packed), np.float32), _vectors(len(packed), np.float32)
        plain[:, : part.shape[1]], imputed[:, : part.shape[1]] = part, part * means[:, None]
        out = _vectors(packed.shape[1] * 4, np.float32)
        _scatter_sums(packed, plain, imputed, _vectors(32, np.float32), _vectors(8 * 256, np.float32), out)
        parts.append((out[:n_samples] - imputed.sum(axis=0, dtype=np.float64))[:, : part.shape[1]])
    return np.hstack(parts)


@kernel
def _scatter_sums(
    packed: Array, weights: Array, imputed: Array, nibbles: Array, tables: Array, out: Array
) -> None:
    rows = packed.view(np.uint64)
    for w in range(rows.shape[1]):
        tables.reshape(-1)[:] = 0
        for j in range(len(rows)):
            word = rows[j, w]
            for byte in range(8):
                add_vectors(
                    tables, 256 * byte + np.int64(word >> np.uint64(8 * byte) & np.uint64(255)), weights, (j,)
                )
            bits = missing_bits(word)
            while bits:
                add_vectors(out, 32 * w + (lowest_bit(bits) >> 1), imputed, (j,))
                bits &= bits - BIT
        for byte in range(8):
            nibbles.reshape(-1)[:] = 0
            for value in range(256):
                add_vectors(nibbles, value & 15, tables, (256 * byte + value,))
                add_vectors(nibbles, 16 + (value >> 4), tables, (256 * byte + value,))
            for place in range(4):
                half, shift = 16 * (place >> 1), 2 * (place & 1)
                for other in range(4):
                    rest = half + (other << (2 - shift))
                    two = rest + (TWO << shift)
                    add_vectors(out, 32 * w + 4 * byte + place, nibbles, (two, two, rest + (ONE << shift)))
