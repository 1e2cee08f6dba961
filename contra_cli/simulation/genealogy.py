"""Founder haplotypes, from a genealogy that changes along the chromosome.

The genealogy is the founders in a row, with the time at which each pair of neighbours merges, so a clade is
a run. The gap between two neighbours stands for the clade that their merger forms.
"""

import numpy as np

from contra_cli.arrays import Array
from contra_cli.jit import inlined, kernel

N_FOUNDERS = 512
_REARRANGEMENTS_PER_CM = 4000
_COMMON_BIAS = 0.6  # the power of a clade's heterozygosity, in its chance of being marked


def founder_alleles(gaps: Array, rng: np.random.Generator) -> Array:
    """(sites, founders). A site marks a clade, more often a common one, and recombination moves one."""
    order, times = rng.permutation(N_FOUNDERS), 2 / np.arange(1, N_FOUNDERS) - 2 / N_FOUNDERS
    times = np.r_[np.inf, rng.permutation(times), np.inf]
    moves = rng.poisson(gaps * _REARRANGEMENTS_PER_CM).clip(max=300)
    alleles = np.zeros((len(gaps), N_FOUNDERS), np.uint8)
    _walk(order, times, moves, rng, alleles)
    return alleles


@inlined
def _clade(times: Array, gap: int) -> tuple[int, int, float]:
    """Its run of founders, and the length of the branch above it, which is 0 for the root."""
    start, stop = gap - 1, gap + 1
    while times[np.uint64(start)] < times[gap]:
        start -= 1
    while times[np.uint64(stop)] < times[gap]:
        stop += 1
    length = min(times[start], times[stop]) - times[gap]
    return start, stop, length if length < np.inf else 0.0


@kernel
def _random_gap(weights: Array, rng: np.random.Generator) -> tuple[int, float]:
    """One by its weight, and a share of the way up its branch."""
    total, chosen, share = 0.0, 0, 0.0
    for gap in range(1, N_FOUNDERS):
        total += weights[gap]
        if rng.random() * total < weights[gap]:
            chosen, share = gap, rng.random()
    return chosen, share


@kernel
def _measure_around(times: Array, changed: int, lengths: Array) -> None:
    """A new time alters only the branches of the gaps that have no later merger between them and it."""
    for step in (-1, 1):
        gap, latest = changed + step, -1.0
        while 0 < gap < len(times) - 1:
            if times[np.uint64(gap)] > latest:
                latest, lengths[gap] = times[gap], _clade(times, gap)[2]
            gap += step
    if 0 < changed < len(times) - 1:
        lengths[changed] = _clade(times, changed)[2]


@kernel
def _move(values: Array, start: int, stop: int, to: int) -> None:
    """Move a run so that it starts at `to`."""
    low, middle, high = (to, start, stop) if to < start else (start, stop, to + stop - start)
    old = values[low:high].copy()
    for k in range(high - middle):
        values[np.uint64(low + k)] = old[np.uint64(middle - low + k)]
    for k in range(middle - low):
        values[np.uint64(low + high - middle + k)] = old[k]


@kernel
def _recombine(order: Array, times: Array, lengths: Array, rng: np.random.Generator) -> None:
    """Cut a branch at a random time, and join its clade to another lineage of that time."""
    gap, share = _random_gap(lengths, rng)
    start, stop, length = _clade(times, gap)
    time, size = times[gap] + share * length, stop - start
    times[start] = max(times[start], times[stop])
    for values in (times, lengths):  # The clade waits at the end, with the gap that follows it.
        _move(values, start + 1, stop + 1, N_FOUNDERS + 1 - size)
    others = times[: N_FOUNDERS + 1 - size]
    _measure_around(others, start, lengths)

    lineages = np.flatnonzero(others[:-1] > time)
    at = lineages[int(rng.random() * len(lineages))]
    times[-1] = time + rng.exponential(2 / len(lineages))
    for values in (times, lengths):
        _move(values, N_FOUNDERS + 1 - size, N_FOUNDERS + 1, at + 1)
    _move(order, start, stop, at)
    _measure_around(times, at + size, lengths)


@kernel
def _walk(order: Array, times: Array, moves: Array, rng: np.random.Generator, alleles: Array) -> None:
    lengths, weights = np.zeros(len(times)), np.zeros(len(times))
    for gap in range(1, N_FOUNDERS):
        lengths[gap] = _clade(times, gap)[2]
    for site in range(len(moves)):
        for _ in range(moves[site]):
            _recombine(order, times, lengths, rng)
        if moves[site] or not site:
            for gap in range(1, N_FOUNDERS):
                start, stop, length = _clade(times, gap)
                share = (stop - start) / N_FOUNDERS
                weights[gap] = length * (share * (1 - share)) ** _COMMON_BIAS
        start, stop, _ = _clade(times, _random_gap(weights, rng)[0])
        for place in range(start, stop):
            alleles[site, order[place]] = 1
