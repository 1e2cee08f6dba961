"""Hardy-Weinberg tests: the exact one of --hwe, and one that allows for ancestry and inbreeding."""

import math

import numpy as np

from contra_cli.arrays import MAD_TO_DEVIATION, Array
from contra_cli.genotypes.calls import ONE, TWO, ZERO, called, mean_dosage
from contra_cli.jit import kernel

# Chosen:
_LEAST_Z = 6.0  # of a departure
_SHARED = 0.7  # of the departure, which the controls must show too
_LEAST_EXPECTED = 5  # rare homozygotes, below which the normal approximation fails

_NEGLIGIBLE = 40.0  # log likelihood below that of the table seen
_LEAST_LOG_P = -700.0


@kernel
def exact_p_values(diploid: Array, haploid: Array) -> Array:
    """The chance, given the allele counts, of genotype counts no likelier than those seen.

    With haploid samples, their share of each allele varies too (Graffelman and Weir 2016, Heredity 116:558).
    Without, this is the test of Wigginton, Cutler and Abecasis (2005, Am J Hum Genet 76:887).
    """
    p = np.zeros(len(diploid))
    for j in range(len(p)):
        pairs, singles = (
            diploid[j, TWO] + diploid[j, ONE] + diploid[j, ZERO],
            haploid[j, TWO] + haploid[j, ZERO],
        )
        copies, alleles = 2 * diploid[j, TWO] + diploid[j, ONE] + haploid[j, TWO], 2 * pairs + singles
        seen = _log_ways(pairs, singles, copies, haploid[j, TWO], diploid[j, ONE])
        log_chance = seen - _log_choose(alleles, copies)
        if log_chance < _LEAST_LOG_P:
            continue
        low, high = max(0, copies - 2 * pairs), min(singles, copies)
        middle = min(max(singles * copies // max(alleles, 1), low), high)
        tail = 0.0
        for start, stop, step in ((middle, low - 1, -1), (middle + 1, high + 1, 1)):
            for in_singles in range(start, stop, step):
                if (
                    _log_choose(singles, in_singles) + _log_choose(2 * pairs, copies - in_singles)
                    < seen - _NEGLIGIBLE
                ):
                    break
                tail += _tail_of_row(pairs, singles, copies, in_singles, seen)
        p[j] = min(tail * math.exp(log_chance), 1.0)
    return p


@kernel
def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


@kernel
def _log_ways(pairs: int, singles: int, copies: int, in_singles: int, mixed: int) -> float:
    """To deal out an allele's copies so that `in_singles` go to haploids and `mixed` to heterozygotes."""
    homozygous = (copies - in_singles - mixed) // 2
    among_pairs = _log_choose(pairs, mixed) + _log_choose(pairs - mixed, homozygous) + mixed * math.log(2)
    return _log_choose(singles, in_singles) + among_pairs


@kernel
def _tail_of_row(pairs: int, singles: int, copies: int, in_singles: int, seen: float) -> float:
    """Over the counts of heterozygotes, the sum of the likelihood ratios to `seen` that are at most 1."""
    in_pairs = copies - in_singles
    rare = min(in_pairs, 2 * pairs - in_pairs)
    likeliest = rare * (2 * pairs - rare) // max(2 * pairs, 1)
    likeliest += (rare - likeliest) % 2
    peak = math.exp(_log_ways(pairs, singles, copies, in_singles, likeliest) - seen)
    most = 1 + 1e-12 * (abs(seen) + 100)  # Ties count, however the logarithms were rounded.
    tail = peak if peak <= most else 0.0
    for step in (2, -2):
        mixed, ratio = float(likeliest), peak
        while ratio > 1e-18 and 0 <= mixed + step <= rare:
            few, many = (rare - mixed) / 2, pairs - (rare + mixed) / 2
            if step > 0:
                ratio *= 4 * few * many / ((mixed + 1) * (mixed + 2))
            else:
                ratio *= mixed * (mixed - 1) / (4 * (few + 1) * (many + 1))
            mixed += step
            tail += ratio if ratio <= most else 0.0
    return tail


def departs_from_equilibrium(counts: Array, explained: Array) -> Array:
    """Flag heterozygosity far from what ancestry predicts and from the cohort's usual departure.

    `explained` is the sum of squared dosage that the covariates account for: variation in allele
    frequency between people lowers the expected count of heterozygotes by up to half of it.
    """
    n = called(counts)
    mean = mean_dosage(counts)
    pooled = n * mean * (1 - mean / 2)
    expected = np.clip(counts[:, ONE], pooled - explained / 2, pooled)
    testable = (n * mean**2 / 4 >= _LEAST_EXPECTED) & (expected > 0)
    if not testable.any():
        return testable
    inbreeding = 1 - counts[:, ONE] / np.where(testable, expected, 1)
    z = (inbreeding - np.median(inbreeding[testable])) * np.sqrt(n)
    return testable & (np.abs(z) > _LEAST_Z * max(1, MAD_TO_DEVIATION * np.median(np.abs(z[testable]))))


def controls_share_departure(control_counts: Array, counts: Array) -> Array:
    """Whether the controls depart nearly as far as everyone, which oversampling cases cannot explain."""

    def inbreeding(counts: Array) -> Array:
        mean = mean_dosage(counts)
        return 1 - counts[:, ONE] / (called(counts) * mean * (1 - mean / 2)).clip(1e-9)

    overall = inbreeding(counts)
    return inbreeding(control_counts) * overall > _SHARED * overall**2
