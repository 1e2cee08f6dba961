"""The `Chunk` of dosages. Its calls are the nearest ones."""

from collections.abc import Callable, Iterator

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genotypes.calls import MISSING, ONE, TWO, ZERO, level_at
from contra_cli.genotypes.dosages import units
from contra_cli.genotypes.twobit.lanes import coordinate_step, from_lanes, to_lanes
from contra_cli.genotypes.twobit.packed import pack
from contra_cli.genotypes.twobit.packed_chunk import PackedChunk
from contra_cli.genotypes.twobit.products import Columns
from contra_cli.jit import kernel

MOST_HELD = 2**27  # dosages. A larger chunk reads its rows each time that they are needed.
_SLAB = 2**20  # dosages that are floats at once
_FEWEST_IN_A_SLAB = 16  # variants, to repay BLAS for packing the columns


class DosageChunk:
    def __init__(self, read: Callable[[Array], Array], n_variants: int, n_samples: int) -> None:
        """`read` gives new rows in `units`."""
        self._read = read
        self._n_variants = n_variants
        self._n_samples = n_samples
        self._held = read(np.arange(n_variants)) if n_variants * n_samples <= MOST_HELD else None
        self._guesses: PackedChunk | None = None
        self._terms: tuple[Array, Array] | None = None

    @property
    def n_samples(self) -> int:
        return self._n_samples

    def __len__(self) -> int:
        return self._n_variants

    def _units(self, rows: Array | slice) -> Array:
        return self._read(np.arange(len(self))[rows]) if self._held is None else self._held[rows]

    def _slabs(self) -> Iterator[tuple[slice, Array]]:
        """At least one, so that results can be joined."""
        step = max(_SLAB // self._n_samples, _FEWEST_IN_A_SLAB)
        for start in range(0, max(len(self), 1), step):
            yield (rows := slice(start, start + step)), self._units(rows)

    def take(self, rows: Array) -> "DosageChunk":
        rows = np.arange(len(self))[rows]
        return DosageChunk(lambda own: self._units(rows[own]), len(rows), self._n_samples)

    def of_samples(self, samples: Array) -> "DosageChunk":
        return DosageChunk(lambda rows: self._units(rows).compress(samples, 1), len(self), int(samples.sum()))

    def _as_calls(self) -> PackedChunk:
        if self._guesses is None:
            rows = np.concatenate([pack(units.best_guesses(own)) for _, own in self._slabs()])
            self._guesses = PackedChunk(rows, self._n_samples)
        return self._guesses

    def hiding(self, samples: Array) -> PackedChunk:
        return self._as_calls().hiding(samples)

    def without_heterozygotes(self) -> PackedChunk:
        return self._as_calls().without_heterozygotes()

    def calls(self, rows: Array | int) -> Array:
        return self._as_calls().calls(rows)

    def hard_calls(self) -> Array:
        return self._as_calls().hard_calls()

    def counts(self, samples: Array | None = None) -> Array:
        return self._as_calls().counts(samples)

    def missing_by_sample(self, groups: Array, n_groups: int) -> Array:
        return self._as_calls().missing_by_sample(groups, n_groups)

    def sum_by_sample(self, levels: Array, weights: Array) -> Array:
        return self._as_calls().sum_by_sample(levels, weights)

    def dosages(self, rows: Array) -> Array:
        own = self._units(rows)
        return np.where(own == units.ABSENT, np.float32(np.nan), own / np.float32(units.COPY))

    def moments(self, samples: Array | None = None, counts: Array | None = None) -> tuple[Array, Array]:
        mask = np.ones(self._n_samples, bool) if samples is None else samples
        called, total, squares, doubt = np.vstack([units.power_sums(own, mask) for _, own in self._slabs()]).T
        like = np.empty((len(self), 4))
        like[:, TWO], like[:, ONE] = (squares - total) / 2, 2 * total - squares
        like[:, ZERO], like[:, MISSING] = called - like[:, TWO] - like[:, ONE], mask.sum() - called
        return like, doubt

    def sums(self, columns: Columns) -> tuple[Array, Array]:
        linear, squared = columns.dense
        weighted, plain = (
            np.empty((len(self), columns.width), np.float32),
            np.tile(columns.totals, (len(self), 1)),
        )
        for rows, own in self._slabs():
            values = units.centred(own, np.zeros(len(own)))
            weighted[rows, : linear.shape[1]] = values @ linear
            if squared.size:
                weighted[rows, linear.shape[1] :] = np.square(values, out=values) @ squared
            if len(lacking := np.flatnonzero(own.max(axis=1) == units.ABSENT)):
                absent = (own[lacking] == units.ABSENT).astype(np.float32)
                plain[rows.start + lacking] -= np.c_[absent @ linear, absent @ squared]
        return weighted, plain

    def centred_sums(self, columns: Columns, means: Array) -> Array:
        sums = [units.centred(own, means[rows]) @ columns.dense[0] for rows, own in self._slabs()]
        return np.concatenate(sums, dtype=float)

    def dot(self, values: Array, means: Array) -> Array:
        values = values.astype(np.float32)
        return np.concatenate([units.dot_centred(own, values, means[rows]) for rows, own in self._slabs()])

    def centred(self, means: Array) -> Array:
        return units.centred(self._units(slice(None)), means)

    def combine(self, means: Array, weights: Array) -> Array:
        total = np.zeros((weights.shape[1], self._n_samples))
        for rows, own in self._slabs():
            total += weights[rows].T.astype(np.float32) @ units.centred(own, means[rows])
        return total.T

    def predictor(self, start: Array, rows: Array, means: Array, weights: Array) -> Array:
        total = from_lanes(start, self._n_samples)
        source, places = (
            (self._read(rows), np.arange(len(rows))) if self._held is None else (self._held, rows)
        )
        units.add_centred(source, places, means[rows], weights, total)
        return total

    def gram(self, rows: Array, means: Array, loadings: Array) -> Array:
        values, own = units.centred(self._units(rows), means[rows]), loadings[rows].astype(float)
        return values.dot(values.T) - own.dot(own.T)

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
        if self._terms is None or self._terms[0] is not levels:  # A fit makes many sweeps of the same terms.
            self._terms = levels, to_lanes(_levels_at(self.dosages(rows), levels)).reshape(len(rows), -1)
        return _sweep(self._terms[1], penalties, moving, beta, curvatures, weights, residuals, change)


@kernel
def _levels_at(dosages: Array, levels: Array) -> Array:
    for k in range(len(dosages)):
        row, own = dosages[k], (levels[k, 0], levels[k, 1], levels[k, 2], levels[k, 3])
        for i in range(len(row)):
            row[i] = level_at(row[i], own)
    return dosages


@kernel
def _sweep(
    terms: Array,
    penalties: Array,
    moving: Array,
    beta: Array,
    curvatures: Array,
    weights: Array,
    residuals: Array,
    change: Array,
) -> float:
    largest = 0.0
    for k in range(len(terms)):
        if not moving[k]:
            continue
        x, gradient, curvature = terms[k], np.float32(0), np.float32(0)
        for i in range(len(x)):
            gradient += x[i] * (residuals[i] - weights[i] * change[i])
            curvature += x[i] * x[i] * weights[i]
        move = coordinate_step(k, gradient, curvature, penalties, beta, curvatures)
        largest = max(largest, abs(move) * curvatures[k])
        if move:
            for i in range(len(x)):
                change[i] += np.float32(move) * x[i]
    return largest
