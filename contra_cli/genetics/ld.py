"""Linkage disequilibrium by counting bits.

A variant is two bit planes: which samples are homozygous, and the high bit of their codes.
Less one, a dosage is then +1 or -1 where the first is set, with the second as its sign.
"""

from typing import NamedTuple

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genetics.bits import popcount
from contra_cli.genetics.dosages import Dosages
from contra_cli.genetics.packed import BIT, DOSAGE, HIGH_BITS, LOW_BITS, count_codes, padded_size, words
from contra_cli.genetics.products import Columns
from contra_cli.jit import inlined, kernel

SKETCH_SAMPLES = 2048
_SKETCH_COLUMNS = 16
_TILE = 512  # sketches that stay in the cache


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
def pair_sums(planes: Array, a: int, b: int) -> tuple[int, int, int, int, int, int]:
    """Over the samples called at both, with x and y the dosages less one: n, Σx, Σy, Σx², Σy², Σxy."""
    n = squares_a = squares_b = negative_a = negative_b = product = 0
    for w in range(planes.shape[2]):
        homozygous_a, high_a, homozygous_b, high_b = (
            planes[a, 0, w],
            planes[a, 1, w],
            planes[b, 0, w],
            planes[b, 1, w],
        )
        both = (homozygous_a | high_a) & (homozygous_b | high_b)
        n += popcount(both)
        squares_a += popcount(homozygous_a & both)
        squares_b += popcount(homozygous_b & both)
        negative_a += popcount(homozygous_a & high_a & both)
        negative_b += popcount(homozygous_b & high_b & both)
        homozygous = homozygous_a & homozygous_b
        product += popcount(homozygous) - 2 * popcount(homozygous & (high_a ^ high_b))
    return n, squares_a - 2 * negative_a, squares_b - 2 * negative_b, squares_a, squares_b, product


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


class Sketch(NamedTuple):
    """Variants on a subsample with ancestry removed: enough to tell strong LD from weak, at a fixed cost."""

    planes: Array
    loadings: Array
    scales: Array


class Sketcher:
    """Sketches packed rows on evenly spaced runs of 64 samples."""

    def __init__(self, ancestry: Array) -> None:
        n_runs = padded_size(len(ancestry)) // 64
        self._runs = np.unique(np.linspace(0, n_runs - 1, SKETCH_SAMPLES // 64).round().astype(int))
        samples = (64 * self._runs[:, None] + np.arange(64)).ravel()
        real = samples < len(ancestry)
        columns = np.c_[np.ones(real.sum()), ancestry[samples[real], : _SKETCH_COLUMNS - 2]]
        left, sizes, _ = np.linalg.svd(columns, full_matrices=False)
        rank = int((sizes > 1e-8 * sizes[0]).sum())
        # Padding reads as the common homozygote, and a basis vector of its own takes it out.
        basis = np.zeros((len(samples), _SKETCH_COLUMNS))
        basis[real, :rank], basis[~real, -1] = left[:, :rank], 1 / np.sqrt(max((~real).sum(), 1))
        self._columns, self._offset = Columns(basis), basis.sum(axis=0)

    def __call__(self, packed: Array) -> Sketch:
        rows = words(packed.view(np.complex128).take(self._runs, axis=1))
        rows |= (rows & LOW_BITS) << BIT  # A missing call becomes the common homozygote.
        filled = rows.view(np.uint8)
        loadings = (self._columns.sums(Dosages.of(filled))[0] - self._offset).astype(np.float32)
        squares = count_codes(filled, np.ones(filled.shape[1] * 4, bool)) @ (DOSAGE - 1) ** 2
        variance = squares - (loadings.astype(np.float64) ** 2).sum(axis=1)
        scales = np.where(variance > 0.1, 1 / np.sqrt(variance.clip(0.1)), 0).astype(np.float32)
        return Sketch(bit_planes(filled), loadings, scales)


@kernel
def sketch_r2(sketch: Sketch, a: int, others: Array, out: Array) -> None:
    """Fill `out` with the squared correlations of one variant with others."""
    planes, loadings, scales = sketch
    for i in range(len(others)):
        b = others[i]
        product = 0
        for w in range(planes.shape[2]):
            homozygous = planes[a, 0, w] & planes[b, 0, w]
            product += popcount(homozygous) - 2 * popcount(homozygous & (planes[a, 1, w] ^ planes[b, 1, w]))
        shared = np.float32(0)
        for k in range(loadings.shape[1]):
            shared += loadings[a, k] * loadings[b, k]
        out[i] = ((product - shared) * scales[a] * scales[b]) ** 2


@kernel
def strongest_proxies(
    sketch: Sketch, groups: Array, variants: Array, pool: Array, least: float, most: int
) -> Array:
    """(variants, most): the pool's best r² above `least` outside each variant's group, padded with -1."""
    proxies, strengths = np.full((len(variants), most), -1), np.full((len(variants), most), least)
    r2 = np.empty(_TILE)
    for start in range(0, len(pool), _TILE):
        tile = pool[start : start + _TILE]
        for row, variant in enumerate(variants):
            sketch_r2(sketch, variant, tile, r2)
            for k, other in enumerate(tile):
                if r2[k] > least and groups[other] != groups[variant]:
                    weakest = strengths[row].argmin()
                    if r2[k] > strengths[row, weakest]:
                        proxies[row, weakest], strengths[row, weakest] = other, r2[k]
    return proxies
