"""Missing calls that depend on case status."""

import numpy as np
from scipy import special

from contra_cli.arrays import Array
from contra_cli.genotypes.calls import MISSING

_LARGEST_P = 1e-6  # Chosen.
# Derived: the least chi-squared with so small a p-value is 14.5, where 14.5 are expected and none is seen.
_LEAST_CHI_SQUARED = 14


def differential_missingness(case_counts: Array, counts: Array) -> Array:
    """Flag variants whose missing calls fall on the cases, or spare them, beyond chance."""
    missing = counts[:, MISSING]
    of_cases = case_counts[:, MISSING]
    share = case_counts.sum(axis=1) / counts.sum(axis=1)
    # The binomial tail is costly, so a bound goes first.
    rows = np.flatnonzero(
        (of_cases - missing * share) ** 2 > _LEAST_CHI_SQUARED * missing * share * (1 - share)
    )
    lower = special.bdtr(of_cases[rows], missing[rows], share[rows])
    upper = special.bdtrc(of_cases[rows] - 1, missing[rows], share[rows])
    flagged = np.zeros(len(counts), bool)
    flagged[rows] = 2 * np.minimum(lower, upper) < _LARGEST_P
    return flagged
