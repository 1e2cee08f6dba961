"""LD blocks: cut a chromosome where the flanks of a block predict least of it."""

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genotypes.ld import Sketch, sketch_r2
from contra_cli.jit import kernel

# Tuned for power and width, on cohorts that were not recorded:
_COST_PER_MB = 0.5  # for each variant of a block
_MOST_PREDICTED = 0.2  # crossing cost for each variant, past which two blocks are merged
# Chosen:
_COST_PER_CUT = 0.3  # of the median crossing cost: many weak pairs also predict, and blocks are tests
_TAG_R2 = 0.8  # A variant this close to an earlier tag is no new tag, so reach does not shrink with density.
_REACH = 128  # tags
_PRUNED_R2 = 0.25  # Where no stronger pair crosses, as in pruned input, a cut is free.
_HIDING_R2 = 1.1  # Just above 1, so that the loss to a perfect proxy is large but finite.
_MOST_TAGS = 512  # in a block, before any merging
MOST_VARIANTS = 8192  # in a block of several tags


def find_blocks(sketch: Sketch, positions: Array, *, merge: bool) -> tuple[Array, Array]:
    """The first variant of each block, and the tags, each of which starts a distinct test.

    A variant loses power to its best proxy outside the block and resolution to the block's width.
    Both are costs for each variant, so their balance does not depend on the density of variants.
    """
    tags, crossing = _crossing_costs(sketch)
    edges = np.r_[tags, len(positions)]
    cut_costs = crossing + _COST_PER_CUT * np.median(crossing)
    cuts = _cheapest_cuts(edges, positions * (_COST_PER_MB / 1e6), cut_costs)
    return edges[_merge_predicted(cuts, edges, crossing) if merge else cuts], tags


@kernel
def _lost_power(r2: float) -> float:
    """Convex, since a near-perfect proxy across a cut hides even the strongest signal."""
    return r2 / (_HIDING_R2 - min(r2, 1.0))


@kernel
def _crossing_costs(sketch: Sketch) -> tuple[Array, Array]:
    """The tags, and the power that variants lose to a cut just before each."""
    n = len(sketch.scales)
    tags, members = np.zeros(n, np.int64), np.ones(n)
    costs, strongest = np.zeros(n + 1), np.zeros(n + 1)
    # For recent tags, the best r² with the variants of each later tag.
    ahead = np.zeros((_REACH, _REACH + 1))
    r2 = np.zeros(_REACH)
    n_tags = 0
    for variant in range(n):
        first = max(0, n_tags - _REACH)
        sketch_r2(sketch, variant, tags[first:n_tags], r2)
        closest, closest_r2 = -1, _TAG_R2
        for k in range(n_tags - first):
            if r2[k] > closest_r2:
                closest, closest_r2 = first + k, r2[k]
        own = n_tags if closest < 0 and (sketch.scales[variant] > 0 or n_tags == 0) else n_tags - 1
        best = 0.0
        for tag in range(first, own):
            best = max(best, r2[tag - first])
            costs[tag + 1] += _lost_power(best)
            strongest[tag + 1] = max(strongest[tag + 1], best)
            ahead[tag % _REACH, own - tag] = max(ahead[tag % _REACH, own - tag], r2[tag - first])
        if own == n_tags:
            if n_tags >= _REACH:
                _retire(first, ahead, members, costs, n_tags + 1)
            tags[n_tags] = variant
            n_tags += 1
        elif closest >= 0:
            members[closest] += 1
    for tag in range(max(0, n_tags - _REACH), n_tags):
        _retire(tag, ahead, members, costs, n_tags)
    for tag in range(n_tags + 1):
        if strongest[tag] < _PRUNED_R2:
            costs[tag] = 0
    return tags[:n_tags], costs[: n_tags + 1]


@kernel
def _retire(tag: int, ahead: Array, members: Array, costs: Array, n_tags: int) -> None:
    """Charge each later cut for the tag's best proxy beyond it."""
    best = 0.0
    for distance in range(min(_REACH, n_tags - 1 - tag), 0, -1):
        best = max(best, ahead[tag % _REACH, distance])
        costs[tag + distance] += members[tag] * _lost_power(best)
        ahead[tag % _REACH, distance] = 0


@kernel
def _cheapest_cuts(edges: Array, width_costs: Array, crossing: Array) -> Array:
    """By dynamic programming, the mask of edges that start a block."""
    total, previous = np.zeros(len(edges)), np.zeros(len(edges), np.int64)
    for end in range(1, len(edges)):
        total[end] = np.inf
        for start in range(end - 1, max(-1, end - _MOST_TAGS), -1):
            size = edges[end] - edges[start]
            own = size * (width_costs[edges[end] - 1] - width_costs[edges[start]]) + crossing[end]
            if total[start] + own < total[end] and (size <= MOST_VARIANTS or start == end - 1):
                total[end], previous[end] = total[start] + own, start
    cuts = np.zeros(len(edges), np.bool_)
    end = len(edges) - 1
    while end:
        end = previous[end]
        cuts[end] = True
    return cuts


def _merge_predicted(cuts: Array, edges: Array, crossing: Array) -> Array:
    """Where LD runs too far for the width's cost, drop cuts until no block is mostly its flanks."""
    bounds = np.r_[np.flatnonzero(cuts), len(edges) - 1]
    while True:
        sizes = np.diff(edges[bounds])
        merged = sizes[:-1] + sizes[1:]
        excess = np.where(merged <= MOST_VARIANTS, crossing[bounds[1:-1]] / merged, 0)
        around = np.r_[0, excess, 0]
        worst = (excess > _MOST_PREDICTED) & (excess > around[:-2]) & (excess >= around[2:])
        if not worst.any():
            return bounds[:-1]
        bounds = np.delete(bounds, 1 + np.flatnonzero(worst))
