"""The `Chunk` of hard calls."""

from functools import cached_property

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genotypes.twobit import lanes, packed, planes, products
from contra_cli.genotypes.twobit.digits import Digits
from contra_cli.genotypes.twobit.products import Columns


class PackedChunk:
    def __init__(self, rows: Array, n_samples: int) -> None:
        self._rows = rows
        self._n_samples = n_samples

    @property
    def n_samples(self) -> int:
        return self._n_samples

    def __len__(self) -> int:
        return len(self._rows)

    def take(self, rows: Array) -> PackedChunk:
        return PackedChunk(self._rows[rows], self._n_samples)

    def hiding(self, samples: Array) -> PackedChunk:
        return PackedChunk(packed.hide_samples(self._rows, samples), self._n_samples)

    def of_samples(self, samples: Array) -> PackedChunk:
        subset = packed.SampleSubset(samples)
        return PackedChunk(subset(self._rows), subset.n_samples)

    def without_heterozygotes(self) -> PackedChunk:
        rows = self._rows.copy()
        packed.drop_heterozygotes(rows, np.arange(len(rows)), np.ones(self._n_samples, bool))
        return PackedChunk(rows, self._n_samples)

    def calls(self, rows: Array | int) -> Array:
        return np.ascontiguousarray(packed.unpack(self._rows[rows], self._n_samples))

    def hard_calls(self) -> Array:
        return self._rows

    def counts(self, samples: Array | None = None) -> Array:
        return packed.count_codes(self._rows, np.ones(self._n_samples, bool) if samples is None else samples)

    def dosages(self, rows: Array) -> None:
        return None

    def moments(self, samples: Array | None = None, counts: Array | None = None) -> tuple[Array, Array]:
        return self.counts(samples) if counts is None else counts, np.zeros(len(self))

    def missing_by_sample(self, groups: Array, n_groups: int) -> Array:
        return packed.count_missing_by_sample(self._rows, self._n_samples, groups, n_groups)

    def sum_by_sample(self, levels: Array, weights: Array) -> Array:
        return lanes.sum_variants(self._rows, levels.astype(np.float32), weights)[: self._n_samples]

    @cached_property
    def _digits(self) -> Digits:
        return Digits.of(self._rows)

    def sums(self, columns: Columns) -> tuple[Array, Array]:
        return products.column_sums(self._digits, columns)

    def centred_sums(self, columns: Columns, means: Array) -> Array:
        return products.centre_sums(*self.sums(columns), means)

    def dot(self, values: Array, means: Array) -> Array:
        return lanes.dot_centred(self._rows, lanes.to_lanes(values), means)

    def centred(self, means: Array) -> Array:
        return lanes.decode_centred(self._rows, means)[:, : self._n_samples]

    def combine(self, means: Array, weights: Array) -> Array:
        return products.combine_variants(self._digits, means, weights, self._n_samples)

    def predictor(self, start: Array, rows: Array, means: Array, weights: Array) -> Array:
        return lanes.add_centred(self._rows, start.reshape(4, -1), rows, means, weights)[: self._n_samples]

    def gram(self, rows: Array, means: Array, loadings: Array) -> Array:
        return planes.residual_gram(packed.words(self._rows), means, loadings, rows)

    def descend(
        self,
        *,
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
        in_lanes = weights.reshape(4, -1), residuals.reshape(4, -1), change.reshape(4, -1)
        return lanes.sweep(self._rows, rows, levels, penalties, moving, beta, curvatures, *in_lanes)
