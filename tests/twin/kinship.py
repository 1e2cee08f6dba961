"""Related pairs by KING-robust, and the families that they form."""

import math

import numpy as np
from scipy import stats

from twin import borrowed

THIRD_DEGREE = 2**-4.5


def king(markers):
    """Every pair's kinship, over the markers called in both."""
    called = 1.0 * ~np.isnan(markers)
    x = np.nan_to_num(markers)
    squares = (x**2).T @ called
    distance = squares + squares.T - 2 * x.T @ x
    heterozygous = (markers == 1).T @ called
    return 0.5 - distance / (4 * np.minimum(heterozygous, heterozygous.T))


def least_kinship(markers):
    """Third degree, or more where noise would pass for it. The genome's halves differ by noise alone."""
    n_markers, n_samples = markers.shape
    pairs = borrowed.random_pairs(n_samples).T
    left, right = np.array_split(markers, 2)
    gaps = [king(left[:, pair])[0, 1] - king(right[:, pair])[0, 1] for pair in pairs]
    least_noise = 0.5 / math.sqrt(128 * math.ceil(n_markers / 128))
    noise = max(1.4826 * np.median(np.abs(gaps)) / 2, least_noise)
    return max(THIRD_DEGREE, stats.norm.isf(0.02 / n_samples) * noise)


def related_pairs(markers):
    """The kinship matrix, with 0 on the diagonal and for unrelated pairs."""
    kinship = king(markers)
    np.fill_diagonal(kinship, 0)
    return np.where(kinship > least_kinship(markers), kinship, 0)


def join(kinship, largest):
    """Each sample's family, named by its first member. The closest pairs join first."""
    families = np.arange(len(kinship))
    for a, b in sorted(np.argwhere(np.tril(kinship)), key=lambda pair: -kinship[*pair]):
        members = (families == families[a]) | (families == families[b])
        if members.sum() <= largest:
            families[members] = families[members].min()
    return families


def families_of(kinship):
    return join(kinship, largest=max(2, 0.02 * len(kinship)))


def is_pedigreed(kinship, markers):
    families = join(kinship, largest=len(kinship))
    in_large_family = np.bincount(families)[families] >= 12
    frequency = np.nanmean(markers, axis=1) / 2
    expected = (~np.isnan(markers)).sum(axis=1) @ (2 * frequency * (1 - frequency))
    inbreeding = 1 - (markers == 1).sum() / expected
    return in_large_family.mean() > 0.1 or inbreeding > 0.25
