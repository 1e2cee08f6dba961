"""Simulated genotypes with LD: founder haplotypes from a changing genealogy, and mosaics of them."""

from collections.abc import Iterator

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genotypes.calls import ONE, TWO, ZERO
from contra_cli.jit import kernel

N_FOUNDERS = 512
_REARRANGEMENTS_PER_CM = 4000
_SWITCHES_PER_CM = 0.6
_HOTSPOT_SHAPE = 0.08  # Most recombination falls in few gaps.


def genetic_gaps(positions: Array, rng: np.random.Generator) -> Array:
    """Centimorgans before each site, at 1.2 a megabase on average, with hotspots every few tens of kb."""
    windows = positions // 4000
    rates = rng.gamma(_HOTSPOT_SHAPE, 1.2 * 0.004 / _HOTSPOT_SHAPE, windows[-1] + 1).cumsum()
    return np.diff(rates[windows], prepend=rates[windows[0]])


def founder_alleles(gaps: Array, rng: np.random.Generator) -> Array:
    """(sites, founders).

    The genealogy is the founders in a row, with the time at which each pair of neighbours merges, so a
    clade is a run. A site marks a clade, more often a common one as on a chip, and recombination moves one.
    """
    order, times = rng.permutation(N_FOUNDERS), 2 / np.arange(1, N_FOUNDERS) - 2 / N_FOUNDERS
    times = np.r_[np.inf, rng.permutation(times), np.inf]
    moves = rng.poisson(gaps * _REARRANGEMENTS_PER_CM).clip(max=300)
    alleles = np.zeros((len(gaps), N_FOUNDERS), np.uint8)
    _walk_genealogy(order, times, moves, rng, alleles)
    return alleles


@kernel
def _random_clade(times: Array, bias: float, rng: np.random.Generator) -> tuple[int, int, float]:
    """A run of founders and a time on the branch above it, by branch length × heterozygosity ** bias."""
    total, best = 0.0, (0, 1, 0.0)
    for gap in range(1, N_FOUNDERS):
        start, stop = gap - 1, gap + 1
        while times[start] < times[gap]:
            start -= 1
        while times[stop] < times[gap]:
            stop += 1
        share, length = (stop - start) / N_FOUNDERS, min(times[start], times[stop]) - times[gap]
        weight = length * (share * (1 - share)) ** bias if share < 1 else 0.0
        total += weight
        if rng.random() * total < weight:
            best = (start, stop, times[gap] + rng.random() * length)
    return best


@kernel
def _walk_genealogy(
    order: Array, times: Array, moves: Array, rng: np.random.Generator, alleles: Array
) -> None:
    for site in range(len(moves)):
        for _ in range(moves[site]):
            start, stop, time = _random_clade(times, 0.0, rng)
            others, size = np.concatenate((order[:start], order[stop:])), stop - start
            other_times = np.concatenate((times[:start], times[stop:]))
            other_times[start] = max(times[start], times[stop])
            lineages = np.flatnonzero(other_times[:-1] > time)
            at = lineages[int(rng.random() * len(lineages))]
            joining = np.array([time + rng.exponential(2 / len(lineages))])
            order = np.concatenate((others[:at], order[start:stop], others[at:]))
            times = np.concatenate(
                (other_times[: at + 1], times[start + 1 : start + size], joining, other_times[at + 1 :])
            )
        start, stop, _ = _random_clade(times, 0.6, rng)
        for place in range(start, stop):
            alleles[site, order[place]] = 1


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
