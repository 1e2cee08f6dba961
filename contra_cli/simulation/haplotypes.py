"""Simulated genotypes with LD: mosaics of founder haplotypes, which switch at hotspots."""

from collections.abc import Iterator

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genotypes.calls import ONE, TWO, ZERO
from contra_cli.jit import kernel
from contra_cli.simulation.genealogy import N_FOUNDERS

_SWITCHES_PER_CM = 0.6
_HOTSPOT_SHAPE = 0.08  # Most recombination falls in few gaps.


def genetic_gaps(positions: Array, rng: np.random.Generator) -> Array:
    """Centimorgans before each site, at 1.2 a megabase on average, with hotspots every few tens of kb."""
    windows = positions // 4000
    rates = rng.gamma(_HOTSPOT_SHAPE, 1.2 * 0.004 / _HOTSPOT_SHAPE, windows[-1] + 1).cumsum()
    return np.diff(rates[windows], prepend=rates[windows[0]])


def mosaic_codes(
    alleles: Array, gaps: Array, population: Array, fst: float, pairs: int, rng: np.random.Generator
) -> Iterator[Array]:
    """Yield everyone's genotype codes, a few sites at a time.

    Populations copy the founders unevenly. Person i + pairs is a child of person i, for i below `pairs`.
    """
    n = len(population)
    shares = rng.dirichlet(np.full(N_FOUNDERS, 1 / (fst * N_FOUNDERS)), population.max() + 1)
    pools = np.stack([rng.choice(N_FOUNDERS, 2**15, p=row) for row in shares])
    copied = pools[np.tile(population, 2), rng.integers(pools.shape[1], size=2 * n)]
    step = max(1, 2**24 // n)
    for start in range(0, len(gaps), step):
        switches = rng.poisson(2 * n * _SWITCHES_PER_CM * gaps[start : start + step])
        who = rng.integers(2 * n, size=switches.sum())
        whom = pools[population[who % n], rng.integers(pools.shape[1], size=len(who))]
        codes = np.empty((len(switches), n), np.uint8)
        _copy_founders(alleles[start : start + step], switches, who, whom, pairs, copied, codes)
        yield codes


@kernel
def _copy_founders(
    alleles: Array, switches: Array, who: Array, whom: Array, pairs: int, copied: Array, codes: Array
) -> None:
    """Eight sites at a time, as the bits of a byte for each founder and each copy of the chromosome."""
    n, done = codes.shape[1], 0
    founders, copies = np.empty(N_FOUNDERS, np.uint8), np.empty(2 * n, np.uint8)
    for first in range(0, len(codes), 8):
        n_sites = min(8, len(codes) - first)
        founders[:] = 0
        for bit in range(n_sites):
            for founder in range(N_FOUNDERS):
                founders[founder] |= alleles[first + bit, founder] << bit
        for i in range(2 * n):
            copies[i] = founders[np.uint64(copied[i])]
        for bit in range(n_sites):
            for k in range(done, done + switches[first + bit]):
                copied[who[k]] = whom[k]
                copies[who[k]] = copies[who[k]] & (1 << bit) - 1 | founders[whom[k]] >> bit << bit
            done += switches[first + bit]
        for parent in range(pairs):
            copies[pairs + parent] = copies[parent]
        for bit in range(n_sites):
            row, mask = codes[first + bit], np.uint8(1 << bit)
            for i, (one, other) in enumerate(zip(copies[:n], copies[n:])):  # noqa: B905 (not in numba)
                row[i] = TWO if one & other & mask else ONE if (one | other) & mask else ZERO
