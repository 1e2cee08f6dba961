"""Products of genotypes with a few dense columns, without decoding them.

Four samples' dosages make one of 81 numbers, so a table of their contributions replaces 4 × 16
multiplications by one vector addition. That is several times faster than decoding for BLAS.
"""

from collections.abc import Sequence

import numpy as np

from contra_cli.arrays import Array, runs
from contra_cli.genotypes.twobit.bits import VECTOR_BYTES, set_vector
from contra_cli.genotypes.twobit.digits import Digits
from contra_cli.genotypes.twobit.packed import padded_size
from contra_cli.jit import inlined, kernel

LARGEST_INTEGER = 127  # With this, the 128 samples between flushes cannot overflow 16 bits.
_FLUSH_WORDS = 4
_ENTRIES = 3**4  # A word's eight tables then fit the first-level cache,
_TILE_ROWS = 3072  # and this many variants' running sums the second.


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
    """Per-sample columns, laid out for products with genotypes.

    Integers up to `LARGEST_INTEGER` go twice as fast as floats. The last `squared` columns
    multiply the squared dosage.
    """

    def __init__(self, values: Array, squared: int = 0) -> None:
        self.width = values.shape[1]
        self.dtype = np.dtype(np.int16 if values.dtype.kind == "i" else np.float32)
        self.rows = np.ascontiguousarray(values.T, self.dtype)
        self.totals = self.rows.sum(axis=1, dtype=np.float64).astype(np.float32)
        self.n_linear = self.width - squared
        self._groups: list[tuple[Array, Array]] | None = None

    @classmethod
    def joined(cls, parts: Sequence[Columns]) -> tuple[Columns, list[Array]]:
        """Each distinct column once, and where each part's are."""
        keys = [[(k >= part.n_linear, row.tobytes()) for k, row in enumerate(part.rows)] for part in parts]
        distinct = sorted({key for own in keys for key in own})
        place_of = {key: place for place, key in enumerate(distinct)}
        rows = np.array([np.frombuffer(content, parts[0].dtype) for _, content in distinct])
        columns = cls(rows.T, squared=sum(is_squared for is_squared, _ in distinct))
        return columns, [np.array([place_of[key] for key in own]) for own in keys]

    @property
    def lanes(self) -> int:
        """The columns that cost as much as one."""
        return VECTOR_BYTES // self.dtype.itemsize

    @property
    def groups(self) -> list[tuple[Array, Array]]:
        """For each vector's worth of columns, what one copy adds in each sample, and what two add."""
        if self._groups is None:
            of_two = np.where(np.arange(self.width) < self.n_linear, 2, 4).astype(self.dtype)
            groups, n_samples = [], self.rows.shape[1]
            for own in runs(self.width, self.lanes):
                one, two = (_vectors(padded_size(n_samples), self.dtype) for _ in range(2))
                part = self.rows[own].T
                one[:n_samples, : part.shape[1]], two[:n_samples, : part.shape[1]] = part, part * of_two[own]
                groups.append((one, two))
            self._groups = groups
        return self._groups


def column_sums(dosages: Digits, columns: Columns) -> tuple[Array, Array]:
    """Over each variant's called samples, the sums of dosage × column and of the column alone."""
    n_variants = dosages.n_variants
    lanes = columns.lanes
    totals = np.zeros((2, len(columns.groups), n_variants, lanes), np.float32)
    tables, partial = np.split(_vectors(8 * _ENTRIES + _TILE_ROWS, columns.dtype), [8 * _ENTRIES])
    for (one, two), weighted, absent in zip(columns.groups, *totals, strict=True):
        _lookup_sums(dosages.digits, one, two, tables, partial, weighted)
        _missing_sums(dosages.missing, dosages.edges, one, partial, absent)
    weighted, absent = totals.swapaxes(1, 2).reshape(2, n_variants, len(columns.groups) * lanes)
    return weighted[:, : columns.width], columns.totals - absent[:, : columns.width]


def centre_sums(weighted: Array, plain: Array, means: Array) -> Array:
    """From the two results of `column_sums`, the second of which it uses up."""
    plain *= means.astype(np.float32)[:, None]
    return np.subtract(weighted, plain, out=plain)


@inlined
def _entries(word: np.uint64) -> tuple[np.int64, ...]:
    """The places that a word's bytes pick in their eight tables."""
    bits = np.int64(word)
    return (
        bits & 255,
        (bits >> 8 & 255) + _ENTRIES,
        (bits >> 16 & 255) + 2 * _ENTRIES,
        (bits >> 24 & 255) + 3 * _ENTRIES,
        (bits >> 32 & 255) + 4 * _ENTRIES,
        (bits >> 40 & 255) + 5 * _ENTRIES,
        (bits >> 48 & 255) + 6 * _ENTRIES,
        (bits >> 56 & 255) + 7 * _ENTRIES,
    )


@kernel
def _lookup_sums(digits: Array, one: Array, two: Array, tables: Array, partial: Array, totals: Array) -> None:
    n_tiles = -(-len(totals) // _TILE_ROWS)
    for tile in range(n_tiles):
        start, stop = len(totals) * tile // n_tiles, len(totals) * (tile + 1) // n_tiles
        flat_partial, flat_totals = partial.reshape(-1), totals[start:stop].reshape(-1)
        for w in range(len(digits)):
            _fill_tables(one, two, 32 * w, tables)
            for j, word in enumerate(digits[w, start:stop]):
                set_vector(partial, j, partial, j, tables, _entries(word))
            if (w + 1) % _FLUSH_WORDS == 0 or w + 1 == len(digits):
                for i in range(len(flat_totals)):
                    flat_totals[i] += flat_partial[i]
                    flat_partial[i] = 0


@kernel
def _fill_tables(one: Array, two: Array, first_sample: int, tables: Array) -> None:
    """Each sample in turn triples its byte's table, whose first entry stays 0."""
    for byte in range(8):
        base, size = _ENTRIES * byte, 1
        for sample in range(first_sample + 4 * byte, first_sample + 4 * byte + 4):
            for entry in range(base, base + size):
                set_vector(tables, entry + size, tables, entry, one, (sample,))
                set_vector(tables, entry + 2 * size, tables, entry, two, (sample,))
            size *= 3


@kernel
def _missing_sums(missing: Array, edges: Array, values: Array, partial: Array, totals: Array) -> None:
    for j in range(len(totals)):
        for start in range(edges[j], edges[j + 1], 32 * _FLUSH_WORDS):
            own = missing[start : min(start + 32 * _FLUSH_WORDS, edges[j + 1])]
            for sample in own:
                set_vector(partial, 0, partial, 0, values, (np.int64(sample),))
            for k in range(totals.shape[1]):
                totals[j, k] += partial[0, k]
                partial[0, k] = 0


def combine_variants(dosages: Digits, means: Array, weights: Array, n_samples: int) -> Array:
    """(samples, k): the sum over variants of (dosage - mean) × weight, for k columns of weights."""
    lanes = VECTOR_BYTES // 4
    parts = []
    for start in range(0, weights.shape[1], lanes):
        part = weights[:, start : start + lanes]
        plain, imputed = _vectors(len(weights), np.float32), _vectors(len(weights), np.float32)
        plain[:, : part.shape[1]], imputed[:, : part.shape[1]] = part, part * means[:, None]
        out = _vectors(32 * len(dosages.digits), np.float32)
        _scatter_sums(*dosages, plain, imputed, _vectors(8 * _ENTRIES, np.float32), out)
        parts.append((out[:n_samples] - imputed.sum(axis=0, dtype=np.float64))[:, : part.shape[1]])
    return np.hstack(parts)


@kernel
def _scatter_sums(
    digits: Array, missing: Array, edges: Array, weights: Array, imputed: Array, tables: Array, out: Array
) -> None:
    for w in range(len(digits)):
        tables.reshape(-1)[:] = 0
        for j, word in enumerate(digits[w, : len(weights)]):
            for place in _entries(word):
                set_vector(tables, place, tables, place, weights, (j,))
        for byte in range(8):  # Undo the tripling, last sample first.
            base, size = _ENTRIES * byte, _ENTRIES
            for sample in range(32 * w + 4 * byte + 3, 32 * w + 4 * byte - 1, -1):
                size //= 3
                for entry in range(base, base + size):
                    once, twice = entry + size, entry + 2 * size
                    set_vector(out, sample, out, sample, tables, (once, twice, twice))
                    set_vector(tables, entry, tables, entry, tables, (once, twice))
    for j in range(len(weights)):
        for sample in missing[edges[j] : edges[j + 1]]:
            set_vector(out, np.int64(sample), out, np.int64(sample), imputed, (j,))
