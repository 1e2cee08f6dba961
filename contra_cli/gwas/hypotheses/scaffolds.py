"""LD across the ends of scaffolds, whose true neighbours may lie anywhere in the assembly."""

import math
from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genotypes.ld import SKETCH_SAMPLES, Sketch, Sketcher, sketch_r2
from contra_cli.gwas.cohort.variant_qc import Passed
from contra_cli.jit import kernel

# Chosen. On simulated scaffolds of two variants, the FDR at 0.1 is then 0.02, and 0.35 with no search.
_END_BASE_PAIRS = 10**6
_MOST_PROXIES = 128
_NOISE_MARGIN = 4  # Derived: one variant in some 30 has a chance correlation past 2 log(pool) + 4, over n.
_TILE = 512  # sketches that stay in the cache


@dataclass(frozen=True, eq=False)
class LooseEnds:
    near_an_end: Array  # of the passed variants
    sequences: Array
    sketch: Sketch  # of them all
    n_sketched: int

    def proxies(self, variants: Array, usable: Array) -> dict[int, Array]:
        """Each variant's usable proxies on other sequences, where either of the two is near an end."""
        is_loose = self.near_an_end[variants]
        found: dict[int, Array] = {}
        for own, others in ((variants[is_loose], usable), (variants[~is_loose], usable & self.near_an_end)):
            noise = (2 * math.log(others.sum() + 1) + _NOISE_MARGIN) / self.n_sketched
            table = _strongest_proxies(
                self.sketch, self.sequences, own, np.flatnonzero(others), noise, _MOST_PROXIES
            )
            found |= {variant: row[row >= 0] for variant, row in zip(own.tolist(), table, strict=True)}
        return found


def find_loose_ends(passed: Passed, sketcher: Sketcher) -> LooseEnds | None:
    sites = passed.sites
    if not sites.on_scaffold.any():
        return None
    _, starts, sizes = np.unique(sites.sequence, return_index=True, return_counts=True)
    from_start = sites.position - sites.position[starts].repeat(sizes)
    to_end = sites.position[starts + sizes - 1].repeat(sizes) - sites.position
    return LooseEnds(
        near_an_end=sites.on_scaffold & (np.minimum(from_start, to_end) <= _END_BASE_PAIRS),
        sequences=sites.sequence,
        sketch=sketcher.of_all(passed.genotypes),
        n_sketched=min(passed.n_samples, SKETCH_SAMPLES),
    )


@kernel
def _strongest_proxies(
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
