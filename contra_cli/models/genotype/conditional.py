"""Genotype probabilities given an index that the flanks and covariates predict.

The index is cut into bins, so a conditional is a bin for each sample and a small table.
"""

from dataclasses import dataclass, field

import numpy as np

from contra_cli.arrays import Array, random_stream
from contra_cli.genetics.packed import DOSAGE, MISSING, ONE, TWO, ZERO
from contra_cli.inference.protocols import BOOTSTRAP_QUANTILES, Law
from contra_cli.jit import kernel

_BINS = 256
_KNOT_QUANTILES = np.array([0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98])
_BOOTSTRAPS = 100
_RIDGE = 0.01


@dataclass(frozen=True)
class GenotypeConditional:
    codes: Array
    bins: Array  # Missing calls have the last bin, where they stay missing.
    counts: Array  # (groups, bins, 4), of the samples that it was fitted on
    table: Array  # (4, groups × bins + 1)
    values: Array  # the dosage of each code, with the mean for a missing call
    _bounds: list[Array] = field(default_factory=list)

    @classmethod
    def fit(
        cls, codes: Array, index: Array, groups: Array, fitted_on: Array, mean: float
    ) -> "GenotypeConditional":
        """`groups` numbers the samples that need their own table, such as the sexes on X."""
        counts = np.zeros((int(groups.max()) + 1, _BINS, 4))
        low = float(index.min())
        scale = (_BINS - 0.5) / max(float(index.max()) - low, 1e-3)
        bins = _assign_bins(codes, index, low, scale, groups, fitted_on, counts)
        return cls(
            codes, bins, counts, _probability_table(counts), np.where(np.arange(4) == MISSING, mean, DOSAGE)
        )

    def law(self, samples: Array) -> Law:
        return Law(self.values[:, None], *_look_up(self.table, self.bins, self.codes, samples))

    def draw(self, samples: Array, rng: np.random.Generator) -> Array:
        return _draw(self.table, self.bins, self.values, samples, rng.random(len(samples), np.float32))

    def bootstrap_bounds(self, samples: Array, rng: np.random.Generator) -> Array:
        if not self._bounds:  # One bootstrap, on a stream of its own, serves every split and trait.
            resampled = random_stream(0, "bootstrap").poisson(self.counts, (_BOOTSTRAPS, *self.counts.shape))
            tables = np.stack([_probability_table(counts) for counts in resampled.astype(float)])
            self._bounds.append(
                np.quantile((tables + 1e-12) / (self.table + 1e-12), BOOTSTRAP_QUANTILES, axis=0)
            )
        return self._bounds[0].take(self.bins.take(samples), axis=2)

    def variance_ratio(self) -> float:
        """The variance about the predicted dosage, seen over predicted. It is 1 for a good fit."""
        counts = self.counts.reshape(-1, 4).T
        squares = (DOSAGE[:, None] - DOSAGE @ self.table[:, :-1]) ** 2
        return float((counts * squares).sum() / (counts.sum(axis=0) * self.table[:, :-1] * squares).sum())


@kernel
def _look_up(table: Array, bins: Array, codes: Array, samples: Array) -> tuple[Array, Array]:
    probabilities, observed = np.empty((4, len(samples))), np.empty(len(samples), np.int64)
    for i in range(len(samples)):
        observed[i] = codes[samples[i]]
        for code in range(4):
            probabilities[code, i] = table[code, bins[samples[i]]]
    return probabilities, observed


@kernel
def _draw(table: Array, bins: Array, values: Array, samples: Array, uniforms: Array) -> Array:
    drawn = np.empty(len(samples), np.float32)
    for i in range(len(samples)):
        at, left = bins[samples[i]], uniforms[i]
        first, second = table[0, at], table[0, at] + table[1, at]
        drawn[i] = values[
            np.uint8(left >= first) + np.uint8(left >= second) + np.uint8(left >= second + table[2, at])
        ]
    return drawn


@kernel
def _assign_bins(
    codes: Array, index: Array, low: float, scale: float, groups: Array, fitted_on: Array, counts: Array
) -> Array:
    bins = np.empty(len(codes), np.uint16)
    for i in range(len(codes)):
        step = int((index[i] - low) * scale)
        bins[i] = len(counts) * _BINS if codes[i] == MISSING else groups[i] * _BINS + step
        counts[groups[i], step, codes[i]] += fitted_on[i] and codes[i] != MISSING
    return bins


def _probability_table(counts: Array) -> Array:
    """Two spline logistics in the index: at least one copy, and two given at least one."""
    table = np.zeros((4, len(counts) * _BINS + 1))
    table[MISSING, -1] = 1
    for group, cells in enumerate(counts):
        carriers = cells[:, ONE] + cells[:, TWO]
        everyone = carriers + cells[:, ZERO]
        inner = np.searchsorted(np.cumsum(everyone), _KNOT_QUANTILES * everyone.sum())
        knots = np.array(sorted({0, *inner.tolist(), _BINS - 1}))
        some = _spline_logistic(carriers, everyone, knots)
        both = _spline_logistic(cells[:, TWO].copy(), carriers, knots)
        span = slice(group * _BINS, (group + 1) * _BINS)
        table[ZERO, span], table[ONE, span], table[TWO, span] = 1 - some, some * (1 - both), some * both
    return table


@kernel
def _spline_logistic(successes: Array, trials: Array, knots: Array) -> Array:
    """Each bin's probability, with log odds linear between knots. The Hessian is then tridiagonal."""
    size = len(knots)
    odds, fitted = np.zeros(size), np.empty(_BINS)
    for _ in range(40):
        gradient, diagonal, beside = np.empty(size), np.full(size, _RIDGE), np.zeros(size)
        for k in range(size):
            gradient[k] = -_RIDGE * odds[k]
        for k in range(size - 1):
            growth = np.exp((odds[k] - odds[k + 1]) / (knots[k + 1] - knots[k]))
            against = np.exp(-odds[k])
            for b in range(knots[k], knots[k + 1] + (k == size - 2)):
                fitted[b] = p = 1 / (1 + against)
                against *= growth
                right = (b - knots[k]) / (knots[k + 1] - knots[k])
                residual, weight = successes[b] - trials[b] * p, trials[b] * p * (1 - p)
                gradient[k] += (1 - right) * residual
                gradient[k + 1] += right * residual
                diagonal[k] += (1 - right) ** 2 * weight
                diagonal[k + 1] += right**2 * weight
                beside[k] += right * (1 - right) * weight
        gain = 0.0
        for k in range(size):
            if k:
                diagonal[k] -= beside[k - 1] ** 2 / diagonal[k - 1]
                gradient[k] -= beside[k - 1] * gradient[k - 1] / diagonal[k - 1]
            gain += gradient[k] ** 2 / diagonal[k]
        if gain < 1e-4:
            break
        step = 0.0
        for k in range(size - 1, -1, -1):
            step = (gradient[k] - beside[k] * step) / diagonal[k]
            odds[k] += min(max(step, -3.0), 3.0)
    return fitted
