"""Cross-products of variants by counting bits.

A variant is two bit planes: which samples are homozygous, and the high bit of their codes.
Less one, a dosage is then +1 or -1 where the first is set, with the second as its sign.
"""

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genotypes.twobit.bits import popcount
from contra_cli.genotypes.twobit.packed import BIT, HIGH_BITS, LOW_BITS, words
from contra_cli.jit import inlined, kernel


def bit_planes(packed: Array) -> Array:
    """(variants, 2, words). Samples are shuffled within a word, the same way for every variant."""
    planes = np.empty((len(packed), 2, packed.shape[1] // 16), np.uint64)
    _split_planes(words(packed), np.arange(len(packed)), planes)
    return planes


@kernel
def _split_planes(calls: Array, rows: Array, planes: Array) -> None:
    for j, row in enumerate(rows):
        for w in range(planes.shape[2]):
            first, second = calls[row, 2 * w], calls[row, 2 * w + 1]
            low = first & LOW_BITS | (second & LOW_BITS) << BIT
            high = first >> BIT & LOW_BITS | second & HIGH_BITS
            planes[j, 0, w], planes[j, 1, w] = ~(low ^ high), high


@inlined
def _products(homozygous_a: np.uint64, high_a: np.uint64, homozygous_b: np.uint64, high_b: np.uint64) -> int:
    homozygous = homozygous_a & homozygous_b
    return popcount(homozygous) - 2 * popcount(homozygous & (high_a ^ high_b))


@inlined
def pair_product(planes: Array, a: int, b: int) -> int:
    """The last of `pair_sums`, at under a third of their cost."""
    product = 0
    for w in range(planes.shape[2]):
        product += _products(planes[a, 0, w], planes[a, 1, w], planes[b, 0, w], planes[b, 1, w])
    return product


@inlined
def pair_sums(planes: Array, a: int, b: int) -> tuple[int, int, int, int, int, int]:
    """Over the samples called at both, with x and y the dosages less one: n, Σx, Σy, Σx², Σy², Σxy."""
    n = squares_a = squares_b = negative_a = negative_b = product = 0
    for w in range(planes.shape[2]):
        homozygous_a, high_a = planes[a, 0, w], planes[a, 1, w]
        homozygous_b, high_b = planes[b, 0, w], planes[b, 1, w]
        both = (homozygous_a | high_a) & (homozygous_b | high_b)
        n += popcount(both)
        squares_a += popcount(homozygous_a & both)
        squares_b += popcount(homozygous_b & both)
        negative_a += popcount(homozygous_a & high_a & both)
        negative_b += popcount(homozygous_b & high_b & both)
        product += _products(homozygous_a, high_a, homozygous_b, high_b)
    return n, squares_a - 2 * negative_a, squares_b - 2 * negative_b, squares_a, squares_b, product


@kernel
def own_sums(planes: Array) -> Array:
    """For each variant, n, Σx and Σx² over its called samples, and how many others have a call at any."""
    sums, ever = np.empty((len(planes), 4), np.int64), np.zeros(planes.shape[2], np.uint64)
    for a in range(len(planes)):
        n = squares = negative = 0
        for w in range(len(ever)):
            homozygous, high = planes[a, 0, w], planes[a, 1, w]
            ever[w] |= homozygous | high
            n += popcount(homozygous | high)
            squares += popcount(homozygous)
            negative += popcount(homozygous & high)
        sums[a, 0], sums[a, 1], sums[a, 2] = n, squares - 2 * negative, squares
    n_ever = 0
    for word in ever:
        n_ever += popcount(word)
    for a in range(len(planes)):
        sums[a, 3] = n_ever - sums[a, 0]
    return sums


@kernel
def residual_gram(calls: Array, means: Array, loadings: Array, rows: Array) -> Array:
    """Cross-products of the rows' mean-imputed dosages, less the part along the covariates of `loadings`."""
    gram, planes = np.empty((len(rows), len(rows))), np.empty((len(rows), 2, calls.shape[1] // 2), np.uint64)
    _split_planes(calls, rows, planes)
    for i, a in enumerate(rows):
        for j, b in enumerate(rows[: i + 1]):
            n, sum_a, sum_b, _, _, product = pair_sums(planes, i, j)
            mean_a, mean_b = means[a] - 1, means[b] - 1
            total = product - mean_a * sum_b - mean_b * sum_a + n * mean_a * mean_b
            for k in range(loadings.shape[1]):
                total -= loadings[a, k] * loadings[b, k]
            gram[i, j] = gram[j, i] = total
    return gram
