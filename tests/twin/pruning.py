"""LD pruning, by the rule of PLINK's --indep-pairwise."""

import numpy as np

from twin import qc

WINDOW = 500_000
R2 = 0.2


def pairwise_r2(calls):
    """Each pair's squared correlation, over the samples called at both."""
    called = 1.0 * ~np.isnan(calls)
    x = np.nan_to_num(calls)
    n = called @ called.T
    sums = x @ called.T
    covariance = n * (x @ x.T) - sums * sums.T
    variance = n * (x**2 @ called.T) - sums**2
    return covariance**2 / (variance * variance.T)


def prune_chromosome(calls, positions):
    """The mask of variants that stay. Of two in conflict the rarer goes, or else the later."""
    conflict = np.triu(pairwise_r2(calls) > R2, 1)
    frequency = qc.minor_frequency(calls).round(12)
    kept = np.ones(len(calls), bool)
    for start in positions:
        window = np.flatnonzero((positions >= start) & (positions <= start + WINDOW))
        while conflict[np.ix_(window[kept[window]], window[kept[window]])].any():
            for first in window:
                rivals = window[conflict[first, window] & kept[window]]
                if kept[first] and len(rivals):
                    kept[first if frequency[first] < frequency[rivals[0]] else rivals[0]] = False
    return kept


def prune(calls, chromosomes, positions):
    each = [chromosomes == chromosome for chromosome in np.unique(chromosomes)]
    return np.concatenate([prune_chromosome(calls[own], positions[own]) for own in each])
