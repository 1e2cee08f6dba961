"""Linkage disequilibrium between hard calls, in forms that the method's kernels can call."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genotypes.calls import DOSAGE
from contra_cli.genotypes.chunk import Chunk, Columns
from contra_cli.genotypes.twobit.packed import BIT, LOW_BITS, padded_size, words
from contra_cli.genotypes.twobit.packed_chunk import PackedChunk
from contra_cli.genotypes.twobit.planes import bit_planes, own_sums, pair_product, pair_sums
from contra_cli.genotypes.view import Genotypes
from contra_cli.jit import inlined, kernel

SKETCH_SAMPLES = 2048  # Chosen: r² is then good to about 0.02, at a cost that does not grow with the cohort.
_SKETCH_COLUMNS = 16  # Derived: one vector of floats, which leaves 14 for ancestry.
_LEAST_SQUARES = 0.1  # A variant with less is constant in the sketch.


class PairTable(NamedTuple):
    """A row for each variant, for `is_correlated`."""

    planes: Array
    sums: Array

    @classmethod
    def of(cls, chunks: Sequence[Chunk]) -> PairTable:
        """The chunks hold the same variants in other samples."""
        parts = [bit_planes(chunk.hard_calls()) for chunk in chunks]
        planes = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)
        return cls(planes, own_sums(planes))

    def where(self, rows: slice) -> PairTable:
        return PairTable(self.planes[rows], self.sums[rows])


@inlined
def _is_surely_uncorrelated(table: PairTable, a: int, b: int, least_r2: float) -> bool:
    """From the pair's product alone, wherever their missing calls lie.

    While those are under an eighth of the samples, each moves the centred product by less than 3, and the
    other variant's centred sum of squares by less than 5.
    """
    sums = table.sums
    missing, n = sums[a, 3] + sums[b, 3], sums[a, 0] - sums[b, 3]
    if 7 * missing >= n:
        return False
    mean_a, mean_b = sums[a, 1] / sums[a, 0], sums[b, 1] / sums[b, 0]
    squares_a = max(sums[a, 2] - sums[a, 1] * mean_a - 5 * sums[b, 3], 0)
    squares_b = max(sums[b, 2] - sums[b, 1] * mean_b - 5 * sums[a, 3], 0)
    room = np.sqrt(least_r2 * squares_a * squares_b) - 3 * missing - 1  # The last is for rounding.
    return room > 0 and abs(pair_product(table.planes, a, b) - n * mean_a * mean_b) < room


@inlined
def is_correlated(table: PairTable, a: int, b: int, least_r2: float) -> bool:
    """Over the samples that are called at both."""
    if _is_surely_uncorrelated(table, a, b, least_r2):
        return False
    n, sum_a, sum_b, squares_a, squares_b, product = pair_sums(table.planes, a, b)
    covariance = float(n * product - sum_a * sum_b)
    variances = float(n * squares_a - sum_a**2) * float(n * squares_b - sum_b**2)
    return covariance**2 > least_r2 * variances


class Sketch(NamedTuple):
    """Variants on a subsample with ancestry removed: enough to tell strong LD from weak, at a fixed cost."""

    planes: Array
    loadings: Array
    scales: Array  # 0 for a variant that is constant

    @classmethod
    def joined(cls, parts: Iterable[Sketch]) -> Sketch:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def where(self, rows: slice) -> Sketch:
        return Sketch(self.planes[rows], self.loadings[rows], self.scales[rows])


class Sketcher:
    """Sketches variants on evenly spaced runs of 64 samples."""

    def __init__(self, ancestry: Array) -> None:
        n_runs = padded_size(len(ancestry)) // 64
        self._runs = np.unique(np.linspace(0, n_runs - 1, SKETCH_SAMPLES // 64).round().astype(int))
        samples = (64 * self._runs[:, None] + np.arange(64)).ravel()
        real = samples < len(ancestry)
        columns = np.c_[np.ones(real.sum()), ancestry[samples[real], : _SKETCH_COLUMNS - 2]]
        left, sizes, _ = np.linalg.svd(columns, full_matrices=False)
        rank = int((sizes > 1e-8 * sizes[0]).sum())
        # Padding reads as the common homozygote, and a basis vector of its own takes it out.
        basis = np.zeros((len(samples), _SKETCH_COLUMNS))
        basis[real, :rank], basis[~real, -1] = left[:, :rank], 1 / np.sqrt(max((~real).sum(), 1))
        self._columns, self._offset = Columns(basis), basis.sum(axis=0)

    def __call__(self, chunk: Chunk) -> Sketch:
        rows = words(chunk.hard_calls().view(np.complex128).take(self._runs, axis=1))
        rows |= (rows & LOW_BITS) << BIT  # A missing call becomes the common homozygote.
        filled = PackedChunk(rows.view(np.uint8), 64 * len(self._runs))
        loadings = (filled.sums(self._columns)[0] - self._offset).astype(np.float32)
        squares = filled.counts() @ (DOSAGE - 1) ** 2 - (loadings.astype(np.float64) ** 2).sum(axis=1)
        scales = np.where(squares > _LEAST_SQUARES, 1 / np.sqrt(squares.clip(_LEAST_SQUARES)), 0)
        return Sketch(bit_planes(filled.hard_calls()), loadings, scales.astype(np.float32))

    def of_all(self, genotypes: Genotypes) -> Sketch:
        return Sketch.joined(self(genotypes.read(rows)) for rows in genotypes.chunks())


@kernel
def sketch_r2(sketch: Sketch, a: int, others: Array, out: Array) -> None:
    """Fill `out` with the squared correlations of one variant with others."""
    planes, loadings, scales = sketch
    for i in range(len(others)):
        b = others[i]
        shared = np.float32(0)
        for k in range(loadings.shape[1]):
            shared += loadings[a, k] * loadings[b, k]
        out[i] = ((pair_product(planes, a, b) - shared) * scales[a] * scales[b]) ** 2
