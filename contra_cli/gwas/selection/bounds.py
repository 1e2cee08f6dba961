"""From blocks to loci: widened to their credible sets, and joined where they overlap or one explains another.

Joining only takes p-values away, and it does not depend on the FDR that is asked for.
"""

from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array, within
from contra_cli.gwas.conditionals.neighbourhoods import Genome
from contra_cli.gwas.hypotheses.loci import Loci
from contra_cli.gwas.selection.combining import BlockEvidence, strongest_members
from contra_cli.gwas.selection.linkage import find_hosts, within_reach
from contra_cli.gwas.selection.vetting import JointResult
from contra_cli.inference.fdr import q_values

# Chosen:
_CONVINCING_Q = 0.1  # A weaker block that joins a locus does not widen it.
_LARGEST_Q = 0.5  # A block beyond it is not worth a search for LD, unless it has a scan hit.
_SURE = 0.9  # as a chance that a signal exists


@dataclass(frozen=True, eq=False)
class Bounds:
    """Loci are named by the row of their best block."""

    owner: Array  # of each passed variant, or -1
    first: Array  # for each row, a variant
    last: Array
    merged_into: Array  # for each row, the locus that takes its evidence, or itself
    joined_to: Array  # for each row that is no locus of its own, the one that it gave way to, or else -1

    @classmethod
    def of_blocks(cls, blocks: BlockEvidence, loci: Loci) -> Bounds:
        row_of = np.full(len(loci) + 1, -1)
        row_of[blocks.block] = rows = np.arange(len(blocks))
        own = loci.blocks.where(blocks.block)
        return cls(row_of[loci.block_of], own.starts, own.stops - 1, rows, np.full(len(rows), -1))


def draw_bounds(
    blocks: BlockEvidence, joint: JointResult, scan_z: Array, is_hit: Array, genome: Genome, loci: Loci
) -> Bounds:
    bounds = Bounds.of_blocks(blocks, loci)
    q = q_values(blocks.p_weighted)
    hits = strongest_members(bounds.owner, is_hit, np.abs(scan_z))
    has_hit = np.isin(np.arange(len(blocks)), bounds.owner[hits])
    # In a weak block, it is the scan's hit that wants explaining.
    leads, signals = blocks.lead.copy(), blocks.signal.copy()
    hits = hits[((q > _CONVINCING_Q) & ~is_hit[leads])[has_hit]]
    leads[bounds.owner[hits]], signals[bounds.owner[hits]] = hits, -1
    own_z = joint.own_z(signals, leads)

    rows = np.flatnonzero((q <= _LARGEST_Q) | has_hit)
    rows = rows[np.lexsort((-np.abs(own_z[rows]), signals[rows] < 0))]
    hosts = find_hosts(leads[rows], own_z[rows], signals[rows] >= 0, scan_z, genome, loci)
    bounds.joined_to[rows] = np.where(hosts >= 0, rows[hosts], -1)

    strays = _widen(bounds, blocks, joint, genome, loci)
    best_first = np.lexsort((-np.abs(own_z), blocks.p_weighted))
    convincing = q <= _CONVINCING_Q
    _merge_overlaps(bounds, _reach_for_hosts(bounds, best_first, convincing, blocks.lead, genome, loci))
    _claim(bounds, best_first)
    _adopt(bounds, strays, convincing, blocks.lead)
    while (is_chained := (bounds.joined_to >= 0) & (bounds.joined_to[bounds.joined_to] >= 0)).any():
        bounds.joined_to[is_chained] = bounds.joined_to[bounds.joined_to[is_chained]]
    return bounds


def _reach_for_hosts(
    bounds: Bounds, order: Array, convincing: Array, leads: Array, genome: Genome, loci: Loci
) -> Array:
    """Widen each convincing row to its host. Returns them, less those whose host is too far for that."""
    rows = []
    for row in order[convincing[order]].tolist():
        if (host := bounds.joined_to[row]) >= 0:
            if not within_reach(genome, loci, leads[row], leads[[host]])[0]:
                continue
            bounds.first[row] = min(bounds.first[row], leads[host])
            bounds.last[row] = max(bounds.last[row], leads[host])
            if not convincing[host]:  # Then it is the host that gives way.
                bounds.joined_to[row] = -1
        rows.append(row)
    return np.array(rows, np.int64)


def _widen(
    bounds: Bounds, blocks: BlockEvidence, joint: JointResult, genome: Genome, loci: Loci
) -> dict[int, Array]:
    """Returns, for each row, the members of its credible sets that the map puts out of reach."""
    signals, places = joint.signals, joint.places.where(joint.places.in_wide_set)
    is_sure = signals.chance > _SURE
    is_sure[places.signal[places.in_set]] = True
    strays: dict[int, Array] = {}
    for signal, row in enumerate(blocks.block.searchsorted(loci.block_of[signals.lead]).tolist()):
        if signals.lead[signal] == blocks.lead[row] or is_sure[signal]:
            members = places.variant[within(places.signal, signal, signal + 1)]
            near = within_reach(genome, loci, signals.lead[signal], members)
            bounds.first[row] = members[near].min(initial=bounds.first[row])
            bounds.last[row] = members[near].max(initial=bounds.last[row])
            strays[row] = np.r_[strays.get(row, members[:0]), members[~near]]
    return strays


def _merge_overlaps(bounds: Bounds, rows: Array) -> None:
    """`rows` come best first."""
    ranks = np.argsort(bounds.first[rows], kind="stable")
    reached = np.maximum.accumulate(bounds.last[rows[ranks]])
    for group in np.split(ranks, 1 + np.flatnonzero(bounds.first[rows[ranks]][1:] > reached[:-1])):
        if len(group) > 1:
            best, *others = rows[np.sort(group)]
            bounds.first[best] = bounds.first[rows[group]].min()
            bounds.last[best] = bounds.last[rows[group]].max()
            bounds.merged_into[others] = bounds.joined_to[others] = best
            bounds.joined_to[best] = -1


def _claim(bounds: Bounds, order: Array) -> None:
    """Best first, each locus takes its variants, or gives way to one that already has some of them."""
    claims = np.full(len(bounds.owner), -1)
    for row in order[bounds.joined_to[order] < 0].tolist():
        span = claims[bounds.first[row] : bounds.last[row] + 1]
        if (rival := span.max()) >= 0:
            bounds.joined_to[row] = rival
        else:
            span[:] = row
    np.copyto(bounds.owner, claims, where=claims >= 0)


def _adopt(bounds: Bounds, strays: dict[int, Array], convincing: Array, leads: Array) -> None:
    """A convincing locus takes the far members of its sets, unless another locus needs them."""
    for row, members in strays.items():
        host = bounds.merged_into[row]
        if convincing[host] and bounds.joined_to[host] < 0:
            owners = bounds.owner[members]
            is_free = (bounds.joined_to[owners] >= 0) | (~convincing[owners] & (members != leads[owners]))
            bounds.owner[members[is_free]] = host
