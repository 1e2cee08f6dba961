"""The variants that may predict another: those within reach on its chromosome, and proxies on scaffolds."""

from functools import cache

import numpy as np

from contra_cli.arrays import Array
from contra_cli.gwas.cohort.variant_qc import Passed
from contra_cli.gwas.hypotheses.loci import Loci
from contra_cli.gwas.hypotheses.scaffolds import LooseEnds

# Chosen: on each side, the variants within a megabase, but no fewer or more than these.
_REACH_BASE_PAIRS = 10**6
_LEAST_REACH = 200
_MOST_REACH = 2000
_BETWEEN_SEQUENCES = 2**42  # over twice the largest position


class _Pool:
    def __init__(self, passed: Passed, members: Array) -> None:
        self._variants = np.flatnonzero(members)
        sequence = np.unique(passed.sites.sequence, return_inverse=True)[1]
        self._places = (sequence * _BETWEEN_SEQUENCES + passed.positions)[self._variants]

    def around(self, start: int, stop: int) -> Array:
        """Those within reach of the members from `start` up to `stop`."""
        left, right = np.searchsorted(self._variants, [start, stop])
        first, last = self._places[left], self._places[right - 1]
        begin, near_left = np.searchsorted(
            self._places, [first - _BETWEEN_SEQUENCES // 2, first - _REACH_BASE_PAIRS]
        )
        near_right, end = np.searchsorted(
            self._places, [last + _REACH_BASE_PAIRS, last + _BETWEEN_SEQUENCES // 2]
        )
        low = max(begin, left - _MOST_REACH, min(near_left, left - _LEAST_REACH))
        high = min(end, right + _MOST_REACH, max(near_right, right + _LEAST_REACH))
        return np.concatenate([self._variants[low:left], self._variants[right:high]])


class Flanks:
    def __init__(
        self, passed: Passed, loci: Loci, loose_ends: LooseEnds | None, single_variants: bool
    ) -> None:
        self._loci = loci
        self._loose_ends = loose_ends
        in_a_block = loci.block_of >= 0
        self._members = _Pool(passed, in_a_block)
        self._all = _Pool(passed, np.ones(len(passed), bool))
        # Untested chromosomes have no blocks, but what pruning removed at --resolution snp is no flank.
        self._may_flank = in_a_block if single_variants else in_a_block | ~loci.in_scope

    def outside_block(self, variants: Array) -> dict[int, Array]:
        """For a conditional: the members of other blocks."""
        blocks = self._loci.blocks.where(self._loci.block_of[variants])
        nearby = map(cache(self._members.around), blocks.starts, blocks.stops, strict=True)
        return self._with_proxies(variants, list(nearby), self._may_flank)

    def any_other(self, variants: Array) -> dict[int, Array]:
        """For the check of a calling error: block mates too."""
        nearby = map(self._all.around, variants, variants + 1, strict=True)
        return self._with_proxies(variants, list(nearby), np.ones_like(self._may_flank))

    def _with_proxies(self, variants: Array, nearby: list[Array], usable: Array) -> dict[int, Array]:
        found = dict(zip(variants.tolist(), nearby, strict=True))
        distant = self._loose_ends.proxies(variants, usable) if self._loose_ends else {}
        return found | {variant: np.union1d(found[variant], proxies) for variant, proxies in distant.items()}
