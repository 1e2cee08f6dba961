"""Genotype probabilities given an index that the flanks and covariates predict.

The index is cut into bins, so a conditional is a bin for each sample and a small table.
"""

import logging
from dataclasses import dataclass, field

import numpy as np

from contra_cli.arrays import Array, random_stream
from contra_cli.genotypes.calls import DOSAGE, MISSING, ONE, TWO, ZERO
from contra_cli.gwas.conditionals.splines import BINS, NEWTON_STEPS, probability_table
from contra_cli.inference.protocols import BOOTSTRAP_QUANTILES, Law
from contra_cli.jit import kernel
from contra_cli.transcript import report_limit

log = logging.getLogger(__name__)

_BOOTSTRAPS = 100  # Cited: Tansey et al., arXiv:1811.00645.


@dataclass(frozen=True)
class GenotypeConditional:
    calls: Array
    bins: Array  # Missing calls have the last bin, where they stay missing.
    counts: Array  # (groups × bins, 4), of the samples that it was fitted on
    table: Array  # (4, groups × bins + 1)
    values: Array  # the dosage of each call, with the mean for a missing call
    variance_ratio: float  # about the predicted dosage, seen over predicted: 1 for a good fit
    by_sample: Array | None  # (4, samples): for an imputed variant, the dosage that each call would have
    _bounds: list[Array] = field(default_factory=list)

    @classmethod
    def fit(
        cls,
        calls: Array,
        index: Array,
        groups: Array,
        fitted_on: Array,
        mean: float,
        dosages: Array | None = None,
    ) -> GenotypeConditional:
        """`groups` numbers the samples that need their own table, such as the sexes on X."""
        values = DOSAGE.copy()
        values[MISSING] = mean
        bins, counts, table, variance_ratio, converged = _fit(calls, index, groups, fitted_on)
        if not converged:
            report_limit(log, "A conditional's spline", NEWTON_STEPS)
        by_sample = None
        if dosages is not None:
            order = _in_order(groups, index)
            by_sample = _borrow_dosages(calls, dosages[0], index, groups, fitted_on, order, values)
        return cls(calls, bins, counts, table, values, variance_ratio, by_sample)

    def law(self, samples: Array) -> Law:
        values = self.values[:, None] if self.by_sample is None else self.by_sample.take(samples, axis=1)
        return Law(values, *_look_up(self.table, self.bins, self.calls, samples))

    def draw(self, samples: Array, rng: np.random.Generator) -> Array:
        if self.by_sample is not None:
            return self.law(samples).draw(rng).astype(np.float32)
        return _draw(self.table, self.bins, self.values, samples, rng.random(len(samples), np.float32))

    def bootstrap_bounds(self, samples: Array, rng: np.random.Generator) -> Array:
        if not self._bounds:  # One bootstrap, on a stream of its own, serves every split and trait.
            resampled = random_stream(0, "bootstrap").poisson(self.counts, (_BOOTSTRAPS, *self.counts.shape))
            tables = np.stack([probability_table(counts)[0] for counts in resampled.astype(np.int32)])
            self._bounds.append(
                np.quantile((tables + 1e-12) / (self.table + 1e-12), BOOTSTRAP_QUANTILES, axis=0)
            )
        return self._bounds[0].take(self.bins.take(samples), axis=2)


def _in_order(groups: Array, index: Array) -> Array:
    """As `np.lexsort`, but for the index's last digits. One sort of whole numbers is many times faster."""
    steps = ((index - index.min()) * (2**24 / max(np.ptp(index), 1e-12))).astype(np.int64)
    return np.sort(groups.astype(np.int64) << 58 | steps << 32 | np.arange(len(index))) & 2**32 - 1


@kernel
def _borrow_dosages(
    calls: Array, dosages: Array, index: Array, groups: Array, fitted_on: Array, order: Array, values: Array
) -> Array:
    """A sample keeps its dosage for its own call. For each other, it takes that of the nearest in index.

    Those are draws given the call and the index, so the chance that each is the real one is that of its call.
    """
    table, gaps = np.empty((4, len(calls))), np.full((4, len(calls)), np.inf)
    for call in range(4):
        table[call] = values[call]
    for direction in (1, -1):
        latest = np.full(4, -1)
        for i in order[::direction]:
            for call in (TWO, ONE, ZERO):
                donor = latest[call]
                if donor >= 0 and groups[donor] == groups[i] and abs(index[donor] - index[i]) < gaps[call, i]:
                    table[call, i], gaps[call, i] = dosages[donor], abs(index[donor] - index[i])
            if fitted_on[i]:
                latest[calls[i]] = i
    for i in range(len(calls)):
        if calls[i] != MISSING:
            table[calls[i], i] = dosages[i]
    return table


@kernel
def _look_up(table: Array, bins: Array, calls: Array, samples: Array) -> tuple[Array, Array]:
    probabilities, observed = np.empty((4, len(samples))), np.empty(len(samples), np.int64)
    for i in range(len(samples)):
        observed[i] = calls[samples[i]]
        for call in range(4):
            probabilities[call, i] = table[call, bins[samples[i]]]
    return probabilities, observed


@kernel
def _draw(table: Array, bins: Array, values: Array, samples: Array, uniforms: Array) -> Array:
    below = np.empty((table.shape[1], 3), np.float32)
    for at in range(len(below)):
        below[at, 0], below[at, 1] = table[0, at], table[0, at] + table[1, at]
        below[at, 2] = table[0, at] + table[1, at] + table[2, at]
    drawn = np.empty(len(samples), np.float32)
    for i in range(len(samples)):
        at, left = bins[samples[i]], uniforms[i]
        passed = np.uint8(left >= below[at, 0]) + np.uint8(left >= below[at, 1])
        drawn[i] = values[passed + np.uint8(left >= below[at, 2])]
    return drawn


@kernel
def _fit(
    calls: Array, index: Array, groups: Array, fitted_on: Array
) -> tuple[Array, Array, Array, float, bool]:
    bins = np.empty(len(index), np.uint16)
    n_groups = 1
    for group in groups:
        n_groups = max(n_groups, group + 1)
    low, high = _extremes(index)
    scale = np.float32((BINS - 0.5) / max(high - low, 1e-3))
    cells = np.zeros((n_groups * BINS + 1, 4), np.int32)
    for i in range(len(bins)):
        step = groups[i] * BINS + np.int32((index[i] - low) * scale)
        bins[i] = n_groups * BINS if calls[i] == MISSING else step
    for i in range(len(bins)):
        cells[bins[i], calls[i]] += fitted_on[i]
    table, converged = probability_table(cells[:-1])
    return bins, cells[:-1], table, _variance_ratio(cells[:-1], table), converged


@kernel
def _extremes(values: Array) -> tuple[float, float]:
    """Kept in many lanes, as a single running minimum of floats does not compile to vectors."""
    lows, highs, low, high = np.empty(64, np.float32), np.empty(64, np.float32), values[0], values[0]
    for i in range(64):
        lows[i] = highs[i] = low
    for start in range(0, len(values), 64):
        for i, value in enumerate(values[start : start + 64]):
            lows[i], highs[i] = min(lows[i], value), max(highs[i], value)
    for i in range(64):
        low, high = min(low, lows[i]), max(high, highs[i])
    return low, high


@kernel
def _variance_ratio(counts: Array, table: Array) -> float:
    seen = predicted = 0.0
    for at in range(len(counts)):
        mean = 2 * table[TWO, at] + table[ONE, at]
        total = counts[at, TWO] + counts[at, ONE] + counts[at, ZERO]
        for call in range(4):
            seen += counts[at, call] * (DOSAGE[call] - mean) ** 2
            predicted += total * table[call, at] * (DOSAGE[call] - mean) ** 2
    return seen / predicted
