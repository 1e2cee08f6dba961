"""The `Chunk` of dosages. Its calls are the nearest ones."""

import threading
from collections.abc import Callable, Iterator

import numpy as np

from contra_cli.arrays import Array, runs
from contra_cli.genotypes.calls import MISSING, ONE, TWO, ZERO, level_at
from contra_cli.genotypes.dosages import units
from contra_cli.genotypes.twobit.lanes import coordinate_step, from_lanes, to_lanes
from contra_cli.genotypes.twobit.packed_chunk import PackedChunk
from contra_cli.genotypes.twobit.products import Columns, centre_sums
from contra_cli.jit import kernel

MOST_HELD = 2**27  # dosages. A larger chunk reads its rows each time that they are needed.
_SLAB = 2**20  # dosages, which stay in the cache from reading to use
_FEWEST_IN_A_SLAB = 16  # variants


class DosageChunk:
    def __init__(
        self,
        read: Callable[[Array], Array],
        n_variants: int,
        n_samples: int,
        recall: Callable[[], PackedChunk | None] = lambda: None,
    ) -> None:
        """`read` gives rows in `units`, and `recall` the nearest calls, where that is quicker."""
        self._read = read
        self._recall = recall
        self._n_variants = n_variants
        self._n_samples = n_samples
        # Memory is only taken as rows are filled.
        fits = n_variants * n_samples <= MOST_HELD
        self._held = np.empty((n_variants, n_samples), np.uint16) if fits else None
        self._places = np.full(n_variants, -1)
        self._n_held = 0
        self._lock = threading.Lock()
        self._was_passed = n_variants * n_samples <= _SLAB
        self._nearest: PackedChunk | None = None
        self._terms: tuple[Array, tuple[Array, Array]] | None = None

    @property
    def n_samples(self) -> int:
        return self._n_samples

    def __len__(self) -> int:
        return self._n_variants

    def _locate(self, rows: Array) -> tuple[Array, Array]:
        """Dosages that include these rows, and their places there."""
        if self._held is None:
            return self._read(rows), np.arange(len(rows))
        with self._lock:
            if len(new := np.unique(rows[self._places[rows] < 0])):
                start, self._n_held = self._n_held, self._n_held + len(new)
                self._held[start : self._n_held] = self._read(new)
                self._places[new] = np.arange(start, self._n_held)
        return self._held, self._places[rows]

    def _units(self, rows: Array) -> Array:
        source, places = self._locate(rows)
        if len(places) and (np.diff(places) == 1).all():
            return source[places[0] : places[-1] + 1]
        return source[places]

    def _slabs(self) -> Iterator[tuple[slice, Array]]:
        """At least one, so that results can be joined. Most chunks get one pass, so the first holds none."""
        holds, self._was_passed = self._was_passed, True
        for span in runs(max(len(self), 1), max(_SLAB // self._n_samples, _FEWEST_IN_A_SLAB)):
            rows = np.arange(span.start, min(span.stop, len(self)))
            yield span, self._units(rows) if holds or (self._places[span] >= 0).all() else self._read(rows)

    def take(self, rows: Array) -> DosageChunk:
        rows = np.arange(len(self))[rows]
        return DosageChunk(lambda own: self._units(rows[own]), len(rows), self._n_samples)

    def of_samples(self, samples: Array) -> DosageChunk:
        return DosageChunk(
            lambda rows: self._units(rows).compress(samples, 1),
            len(self),
            int(samples.sum()),
            recall=lambda: self.nearest_calls().of_samples(samples),
        )

    def nearest_calls(self) -> PackedChunk:
        if self._nearest is None:
            self._nearest = self._recall()
        if self._nearest is None:
            rows = np.concatenate([units.nearest_calls(own) for _, own in self._slabs()])
            self._nearest = PackedChunk(rows, self._n_samples)
        return self._nearest

    def hiding(self, samples: Array) -> PackedChunk:
        return self.nearest_calls().hiding(samples)

    def without_heterozygotes(self) -> PackedChunk:
        return self.nearest_calls().without_heterozygotes()

    def calls(self, rows: Array | int) -> Array:
        return self.nearest_calls().calls(rows)

    def hard_calls(self) -> Array:
        return self.nearest_calls().hard_calls()

    def counts(self, samples: Array | None = None) -> Array:
        return self.nearest_calls().counts(samples)

    def missing_by_sample(self, groups: Array, n_groups: int) -> Array:
        return self.nearest_calls().missing_by_sample(groups, n_groups)

    def sum_by_sample(self, levels: Array, weights: Array) -> Array:
        return self.nearest_calls().sum_by_sample(levels, weights)

    def dosages(self, rows: Array) -> Array:
        return units.to_floats(*self._locate(np.asarray(rows)))

    def moments(self, samples: Array | None = None, counts: Array | None = None) -> tuple[Array, Array]:
        mask = np.ones(self._n_samples, bool) if samples is None else samples
        called, total, squares, doubt = np.vstack([units.power_sums(own, mask) for _, own in self._slabs()]).T
        like = np.empty((len(self), 4))
        like[:, TWO], like[:, ONE] = (squares - total) / 2, 2 * total - squares
        like[:, ZERO], like[:, MISSING] = called - like[:, TWO] - like[:, ONE], mask.sum() - called
        return like, doubt

    def sums(self, columns: Columns) -> tuple[Array, Array]:
        weighted = np.empty((len(self), columns.width), np.float32)
        plain = np.tile(columns.totals, (len(self), 1))
        linear, squared = parts = np.split(columns.rows.astype(np.float32, copy=False), [columns.n_linear])
        for rows, own in self._slabs():
            weighted[rows, : len(linear)] = units.products(own, linear, 1)
            weighted[rows, len(linear) :] = units.products(own, squared, 2)
            if len(lacking := np.flatnonzero(own.max(axis=1) == units.ABSENT)):
                plain[rows.start + lacking] -= np.hstack(
                    [units.products(own[lacking], part, 0) for part in parts]
                )
        return weighted, plain

    def centred_sums(self, columns: Columns, means: Array) -> Array:
        return centre_sums(*self.sums(columns), means)

    def dot(self, values: Array, means: Array) -> Array:
        values = values.astype(np.float32)
        return np.concatenate([units.dot_centred(own, values, means[rows]) for rows, own in self._slabs()])

    def centred(self, means: Array) -> Array:
        return units.centred(self._units(np.arange(len(self))), means)

    def combine(self, means: Array, weights: Array) -> Array:
        total = np.zeros((weights.shape[1], self._n_samples))
        for rows, own in self._slabs():
            total += weights[rows].T.astype(np.float32) @ units.centred(own, means[rows])
        return total.T

    def predictor(self, start: Array, rows: Array, means: Array, weights: Array) -> Array:
        total = from_lanes(start, self._n_samples)
        units.add_centred(*self._locate(rows), means[rows], weights, total)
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
            self._terms = levels, self._locate(rows)
        weights, residuals, moved = (from_lanes(own, self._n_samples) for own in (weights, residuals, change))
        largest = _sweep(
            *self._terms[1], levels, penalties, moving, beta, curvatures, weights, residuals, moved
        )
        change[:] = to_lanes(moved).ravel()
        return largest


@kernel
def _sweep(
    source: Array,
    places: Array,
    levels: Array,
    penalties: Array,
    moving: Array,
    beta: Array,
    curvatures: Array,
    weights: Array,
    residuals: Array,
    change: Array,
) -> float:
    largest = 0.0
    x = np.empty(len(weights), np.float32)
    for k in range(len(places)):
        if not moving[k]:
            continue
        row, own = source[places[k]], (levels[k, 0], levels[k, 1], levels[k, 2], levels[k, 3])
        gradient = curvature = np.float32(0)
        for i in range(len(x)):
            x[i] = level = level_at(units.to_float(row[i]), own)
            gradient += level * (residuals[i] - weights[i] * change[i])
            curvature += level * level * weights[i]
        move = coordinate_step(k, gradient, curvature, penalties, beta, curvatures)
        largest = max(largest, abs(move) * curvatures[k])
        if move:
            for i in range(len(x)):
                change[i] += np.float32(move) * x[i]
    return largest
