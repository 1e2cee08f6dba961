"""The prior of a sparse effect, and its Bayes factors."""

from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array

# Chosen: the variances that an effect may have, on the scale of z-scores.
STRENGTHS = np.array([4.0, 12, 36, 200, 5000])
SHRINKAGE = STRENGTHS / (1 + STRENGTHS)
_PRIOR_EFFECTS = 0.5  # of each strength in the genome, before any data
_MAF_EDGES = np.array([0.05, 0.15])
_EVEN_EFFECTS = 10  # that are spread over the classes of frequency as the variants are, before any data
_RUNS_AT_ONCE = 512
_ROUNDS = 15  # of expectation-maximisation; a fixed part of the rule, not a solver's limit


@dataclass(frozen=True, eq=False)
class Prior:
    """The chance of an effect at a variant is the rate of its strength times the weight of its frequency."""

    rates: Array
    weights: Array

    def log_factors(self, z: Array, classes: Array) -> Array:
        return log_factors(z) + np.log(self.weights)[classes]

    def log_odds(self, factors: Array) -> Array:
        """Of an effect in each column, from its log factors."""
        return np.logaddexp.reduce(factors + np.log(self.rates)[:, None], axis=0)


def frequency_classes(means: Array) -> Array:
    """From mean dosages of the minor allele."""
    return _MAF_EDGES.searchsorted(means / 2).astype(np.uint8)


def learn_weights(of_leads: Array, of_variants: Array) -> Array:
    """From the likely effects' classes. Each class counts one fewer, so that none vouches for itself."""
    effects, sizes = (np.bincount(own, minlength=len(_MAF_EDGES) + 1) for own in (of_leads, of_variants))
    effects, shares = (effects - 1).clip(0), sizes.clip(1) / max(sizes.sum(), 1)
    return (effects / shares + _EVEN_EFFECTS) / (effects.sum() + _EVEN_EFFECTS)


def log_factors(z: Array) -> Array:
    """(strengths, ...): of an effect at a variant, against none."""
    shrinkage = SHRINKAGE.reshape(-1, *[1] * z.ndim)
    return (np.log1p(-shrinkage) + shrinkage * z**2) / 2


def summed_factors(z: Array, log_weights: Array, starts: Array) -> Array:
    """(strengths, runs): the logarithm of the sum of weighted factors over each run of variants."""
    sums = np.empty((len(STRENGTHS), len(starts)))
    edges = np.r_[starts, len(z)]
    for first in range(0, len(starts), _RUNS_AT_ONCE):
        own = edges[first : first + _RUNS_AT_ONCE + 1]
        logs = log_factors(z[own[0] : own[-1]]) + log_weights[own[0] : own[-1]]
        tops = np.maximum.reduceat(logs, own[:-1] - own[0], axis=1)
        scaled = np.add.reduceat(np.exp(logs - tops.repeat(np.diff(own), axis=1)), own[:-1] - own[0], axis=1)
        sums[:, first : first + _RUNS_AT_ONCE] = tops + np.log(scaled)
    return sums


def learn_rates(factors: Array, n_variants: int) -> Array:
    """Each strength's effects per variant, from the summed factors of sets that hold at most one."""
    tops = factors.max(axis=0).clip(0)
    scaled, none = np.exp(factors - tops), np.exp(-tops)
    rates = np.full(len(STRENGTHS), 1 / n_variants)
    for _ in range(_ROUNDS):
        effects = rates * scaled.dot(1 / (rates @ scaled + none))
        rates = (effects + _PRIOR_EFFECTS) / n_variants
    return rates
