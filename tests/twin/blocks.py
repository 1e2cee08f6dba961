"""LD blocks, which are the hypotheses."""

import math

import numpy as np

from twin import pcs

LD_SAMPLES = 2048
REACH = 128  # tags


def ld_matrix(calls, ancestry):
    """r² after ancestry, on evenly spaced runs of 64 samples. A missing call counts as 0."""
    n_samples = calls.shape[1]
    runs = np.linspace(0, math.ceil(n_samples / 64) - 1, LD_SAMPLES // 64).round()
    used = np.isin(np.arange(n_samples) // 64, runs)
    left = pcs.adjusted(np.nan_to_num(calls[:, used]), pcs.basis_of(ancestry[used, :14]))
    squares = (left**2).sum(axis=1)
    squares[squares <= 0.1] = np.inf
    return (left @ left.T) ** 2 / np.outer(squares, squares)


def find_tags(r2):
    """The tags, how many variants each stands for, and each variant's r² with the tags in its reach."""
    tags = []
    members = []
    reached = np.zeros_like(r2)
    for variant, row in enumerate(r2):
        recent = tags[-REACH:]
        reached[variant, recent] = row[recent]
        if reached[variant].max() > 0.8:
            members[tags.index(reached[variant].argmax())] += 1
        elif row[variant] > 0 or not tags:
            tags.append(variant)
            members.append(1)
    return np.array(tags), np.array(members), reached[:, tags]


def lost_power(r2):
    return r2 / (1.1 - r2)


def crossing_cost(cut, tags, members, reached):
    """What the variants on both sides lose to their best proxies across a cut before this tag."""
    across = reached[tags[cut] :, :cut]
    if across.max() < 0.25:
        return 0.0
    return lost_power(across.max(axis=1)).sum() + members[:cut] @ lost_power(across.max(axis=0))


def cheapest_cuts(edges, positions, cut_costs):
    """The numbers of the edges that bound blocks, by dynamic programming."""
    totals = [0.0]
    paths = [[0]]
    for end in range(1, len(edges)):
        sizes = edges[end] - edges[:end]
        megabases = (positions[edges[end] - 1] - positions[edges[:end]]) / 1e6
        costs = totals + 0.5 * sizes * megabases + cut_costs[end]
        totals.append(costs.min())
        paths.append([*paths[costs.argmin()], end])
    return np.array(paths[-1])


def merge_predicted(cuts, edges, crossing):
    """Drop each cut that costs its two blocks over 0.2 a variant, the locally worst first."""
    while True:
        loss = np.r_[0, crossing[cuts[1:-1]] / (edges[cuts[2:]] - edges[cuts[:-2]]), 0]
        worst = (loss > 0.2) & (loss > np.roll(loss, 1)) & (loss >= np.roll(loss, -1))
        if not worst.any():
            return cuts
        cuts = cuts[~worst]


def find_blocks(r2, chromosomes, positions):
    """Each variant's block, and the number of tags, which counts the distinct tests."""
    starts_block = np.zeros(len(positions), bool)
    n_tags = 0
    for chromosome in np.unique(chromosomes):
        own = np.flatnonzero(chromosomes == chromosome)
        tags, members, reached = find_tags(r2[np.ix_(own, own)])
        edges = np.r_[tags, len(own)]
        crossing = np.r_[0, [crossing_cost(cut, tags, members, reached) for cut in range(1, len(tags))], 0]
        cuts = cheapest_cuts(edges, positions[own], crossing + 0.3 * np.median(crossing))
        cuts = merge_predicted(cuts, edges, crossing)
        starts_block[own[edges[cuts[:-1]]]] = True
        n_tags += len(tags)
    return np.cumsum(starts_block) - 1, n_tags
