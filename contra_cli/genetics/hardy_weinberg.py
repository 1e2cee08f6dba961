"""Hardy-Weinberg tests: the exact one of --hwe, and one that allows for ancestry and inbreeding."""

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genetics.packed import ONE, TWO, ZERO, called, mean_dosage
from contra_cli.jit import kernel

_LEAST_Z = 6.0
_SHARED = 0.7
_LEAST_EXPECTED = 5  # rare homozygotes, below which the normal approximation fails


@kernel
def exact_p_values(counts: Array) -> Array:
    """The chance, given the allele counts, of a heterozygote count no likelier than the one seen."""
    p = np.ones(len(counts))
    for j in range(len(counts)):
        seen, rare, common = (
            counts[j, ONE],
            min(counts[j, TWO], counts[j, ZERO]),
            max(counts[j, TWO], counts[j, ZERO]),
        )
        total = tail = 1.0  # Likelihoods are relative to that of the count seen.
        for step in (2, -2):
            mixed, few, many, likelihood = float(seen), float(rare), float(common), 1.0
            while 1e-20 < likelihood < 1e300 and (few if step > 0 else mixed - 1) > 0:
                if step > 0:
                    likelihood *= 4 * few * many / ((mixed + 1) * (mixed + 2))
                else:
                    likelihood *= mixed * (mixed - 1) / (4 * (few + 1) * (many + 1))
                mixed, few, many = mixed + step, few - step / 2, many - step / 2
                total += likelihood
                tail += likelihood if likelihood <= 1 + 1e-9 else 0
        p[j] = tail / total
    return p


def departs_from_equilibrium(counts: Array, explained: Array) -> Array:
    """Flag heterozygosity far from what ancestry predicts and from the cohort's usual departure.

    `explained` is the sum of squared dosage that the covariates account for: variation in allele
    frequency between people lowers the expected count of heterozygotes by up to half of it.
    """
    n, mean = called(counts), mean_dosage(counts)
    pooled = n * mean * (1 - mean / 2)
    expected = np.clip(counts[:, ONE], pooled - explained / 2, pooled)
    testable = (n * mean**2 / 4 >= _LEAST_EXPECTED) & (expected > 0)
    if not testable.any():
        return testable
    inbreeding = 1 - counts[:, ONE] / np.where(testable, expected, 1)
    z = (inbreeding - np.median(inbreeding[testable])) * np.sqrt(n)
    return testable & (np.abs(z) > _LEAST_Z * max(1, 1.4826 * np.median(np.abs(z[testable]))))


def controls_share_departure(control_counts: Array, counts: Array) -> Array:
    """Whether the controls depart nearly as far as everyone, which oversampling cases cannot explain."""

    def inbreeding(counts: Array) -> Array:
        mean = mean_dosage(counts)
        return 1 - counts[:, ONE] / (called(counts) * mean * (1 - mean / 2)).clip(1e-9)

    overall = inbreeding(counts)
    return inbreeding(control_counts) * overall > _SHARED * overall**2
