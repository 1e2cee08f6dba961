"""Heterozygous calls, seen and expected, which show who carries one copy of what."""

from typing import NamedTuple

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genotypes.calls import MISSING, ONE, called, mean_dosage
from contra_cli.genotypes.view import Genotypes

_RUN = 16  # Neighbours cost one read.
_IS_HETEROZYGOUS = np.arange(4) == ONE
_IS_CALLED = np.arange(4) != MISSING


class Heterozygotes(NamedTuple):
    seen: Array
    expected: Array  # in outbred diploids, at Hardy-Weinberg proportions

    @classmethod
    def by_variant(cls, counts: Array) -> Heterozygotes:
        means = mean_dosage(counts)
        return cls(counts[:, ONE], called(counts) * means * (1 - means / 2))

    def shares(self) -> Array:
        """Near 0 for one copy or an inbred line, and near 1 for two copies."""
        return self.seen / np.maximum(self.expected, 1e-9)

    def pooled_share(self, chosen: Array | slice = slice(None)) -> float:
        return float(self.seen[chosen].sum() / max(self.expected[chosen].sum(), 1e-9))


def spread_over(variants: Array, most: int) -> Array:
    """Evenly spaced runs of them."""
    if len(variants) <= most:
        return variants
    starts = np.arange(most // _RUN) * (len(variants) - _RUN) // (most // _RUN - 1)
    return variants[(starts[:, None] + np.arange(_RUN)).ravel()]


def count_heterozygotes(genotypes: Genotypes, *groups: Array) -> tuple[Heterozygotes, list[Heterozygotes]]:
    """For each sample, and for each variant in each group of samples."""
    seen, expected = np.zeros((2, genotypes.n_samples), np.float32)
    counts = np.zeros((len(groups), len(genotypes), 4), np.int32)
    for rows in genotypes.chunks():
        chunk = genotypes.read(rows)
        means = mean_dosage(chunk.counts())
        seen += chunk.sum_by_sample(_IS_HETEROZYGOUS, np.ones(len(chunk)))
        expected += chunk.sum_by_sample(_IS_CALLED, means * (1 - means / 2))
        for own, group in zip(counts, groups, strict=True):
            own[rows] = chunk.counts(group)
    return Heterozygotes(seen, expected), [Heterozygotes.by_variant(own) for own in counts]
