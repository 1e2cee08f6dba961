"""Heterozygous calls, seen and expected, which show who carries one copy of what."""

from typing import NamedTuple

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genetics import packed
from contra_cli.genetics.genotypes import Genotypes
from contra_cli.genetics.lanes import add_variant, from_lanes
from contra_cli.jit import kernel

_RUN = 16  # Neighbours cost one read.
_IS_HETEROZYGOUS = (np.arange(4) == packed.ONE).astype(np.float32)
_IS_CALLED = (np.arange(4) != packed.MISSING).astype(np.float32)


class Heterozygotes(NamedTuple):
    seen: Array
    expected: Array  # in outbred diploids, at Hardy-Weinberg proportions

    @classmethod
    def by_variant(cls, counts: Array) -> "Heterozygotes":
        means = packed.mean_dosage(counts)
        return cls(counts[:, packed.ONE], packed.called(counts) * means * (1 - means / 2))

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
    n = genotypes.n_samples
    seen, expected = np.zeros((2, 4, packed.padded_size(n) // 4), np.float32)
    counts = np.zeros((len(groups), len(genotypes), 4), np.int32)
    for rows in genotypes.chunks():
        calls = genotypes.read(rows)
        means = packed.mean_dosage(packed.count_codes(calls, np.ones(n, bool)))
        _add_variants(calls, _IS_HETEROZYGOUS, np.ones(len(calls)), seen)
        _add_variants(calls, _IS_CALLED, means * (1 - means / 2), expected)
        for own, group in zip(counts, groups, strict=True):
            own[rows] = packed.count_codes(calls, group)
    by_sample = Heterozygotes(from_lanes(seen, n), from_lanes(expected, n))
    return by_sample, [Heterozygotes.by_variant(own) for own in counts]


@kernel
def _add_variants(calls: Array, levels: Array, weights: Array, out: Array) -> None:
    for j in range(len(calls)):
        add_variant(calls[j], levels, weights[j], out)
