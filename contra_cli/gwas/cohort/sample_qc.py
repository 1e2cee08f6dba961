"""--mind, and the founders."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.genotypes.calls import MISSING
from contra_cli.gwas.cohort.candidates import Candidates
from contra_cli.gwas.parts import Part
from contra_cli.observations import MALE, Kind
from contra_cli.transcript import report
from contra_cli.wording import counted

log = logging.getLogger(__name__)

SLACK = 1e-9  # A rate exactly at its threshold passes, whatever the rounding.
_LEAST_FOUNDERS = 50  # Cited: as in PLINK 2.
# Chosen, to tell merged arrays from failed samples:
_TIERS = (0.02, 0.1, 0.25, 0.5, 1.0)  # of a variant's missing rate
_LEAST_SHARED = 0.01  # of the variants, to judge the samples by,
_FEWEST_SHARED = 50  # but no fewer
_WORRYING_LOSS = 0.1  # of the samples
# Tuned, on rice:
_CONCENTRATED = 0.6  # a sample's missing rate on the best called variants, over that on all
_MOST_EXCESS = 2  # times --mind
_FEWEST_TO_RANK = 250  # samples; among fewer, one's own missing calls decide which variants are best
_Y_TIER = len(_TIERS)


@dataclass(frozen=True, eq=False)
class MissingCalls:
    """Each sample's, apart for the variants that few or many samples lack."""

    tiers: Array
    n_variants: Array  # in each of those tiers
    counts: Array  # (tiers, samples)
    in_wanted: Array | None  # at the variants that the user's lists leave, unless those are all
    calls: Array  # of each variant, which spare variant QC its pass if no sample fails
    moments: Array
    doubt: Array


@dataclass(frozen=True, eq=False)
class KeptSamples:
    mask: Array  # over the fileset's samples
    founders: Array  # among the kept: those that give frequencies and LD for pruning, as in PLINK


def count_missing_calls(part: Part, candidates: Candidates, wanted: Array) -> MissingCalls:
    span = part.of(len(candidates))
    chunk = candidates.genotypes.read(span)
    moments, doubt = chunk.moments()
    calls = chunk.counts() if candidates.genotypes.has_dosages else moments
    tier = np.searchsorted(_TIERS, calls[:, MISSING] / chunk.n_samples)
    tier[candidates.sites.where(span).of_kind(Kind.Y)] = _Y_TIER
    tiers, groups, sizes = np.unique(tier, return_inverse=True, return_counts=True)
    in_wanted = None
    if not wanted.all():
        in_wanted = chunk.missing_by_sample(wanted[span].astype(np.int64), 2)[1].astype(np.uint16)
    by_sample = chunk.missing_by_sample(groups, len(tiers)).astype(np.uint16)
    return MissingCalls(tiers, sizes, by_sample, in_wanted, calls, moments, doubt)


def keep_samples(
    candidates: Candidates, missing: Sequence[MissingCalls], wanted: Array, mind: float
) -> KeptSamples:
    chosen = candidates.genotypes.kept
    kept = chosen.copy()
    kept[chosen] = _passing(candidates, missing, wanted, mind)
    if kept.sum() < 2:
        raise InputError(f"--mind {mind:g} leaves {kept.sum()} samples; check the calls or raise it.")
    lost = chosen.sum() - kept.sum()
    outcome = f"{kept.sum():,} samples pass QC; --mind removed {lost:,}."
    if lost > _WORRYING_LOSS * chosen.sum():
        report(log, outcome, warn=True)
    else:
        log.info("%s", outcome)
    founders = candidates.founder[kept]
    if founders.sum() < _LEAST_FOUNDERS:
        log.info("There are only %d founders, so frequencies and pruning use all samples.", founders.sum())
        founders = np.ones_like(founders)
    return KeptSamples(kept, founders)


def _passing(candidates: Candidates, missing: Sequence[MissingCalls], wanted: Array, mind: float) -> Array:
    """A sample may pass on the variants that are tested, as in PLINK, or on the whole file."""
    n = candidates.genotypes.n_samples
    sizes = np.zeros(_Y_TIER + 1)
    counts = np.zeros((_Y_TIER + 1, n))
    in_wanted = np.zeros(n)
    for shard in missing:
        sizes[shard.tiers] += shard.n_variants
        counts[shard.tiers] += shard.counts
        if shard.in_wanted is not None:
            in_wanted += shard.in_wanted
    most = mind + SLACK
    if candidates.like_plink:  # Only here can there be a Y, which counts for males alone.
        is_male = candidates.genotypes.sex == MALE
        on_all = counts.sum(axis=0) <= most * sizes.sum()
        return np.where(is_male, on_all, counts[:_Y_TIER].sum(axis=0) <= most * sizes[:_Y_TIER].sum())
    on_wanted = np.zeros(n, bool) if wanted.all() else in_wanted <= most * wanted.sum()
    on_tiers = counts.cumsum(axis=0) <= most * sizes.cumsum()[:, None]
    passing = _allowing_for_merges(on_tiers | on_wanted, sizes.cumsum())
    if n >= _FEWEST_TO_RANK and sizes[0] >= _FEWEST_SHARED:
        passing |= _lacking_only_poor_variants(
            counts[0] / sizes[0], counts.sum(axis=0) / sizes.sum(), ~passing, most
        )
    return passing


def _lacking_only_poor_variants(on_best: Array, on_all: Array, failing: Array, most: float) -> Array:
    """Bad DNA misses calls everywhere. A line that is distant from the array's design misses some probes."""
    spared = failing & (on_best <= np.minimum(most, _CONCENTRATED * on_all)) & (on_all <= _MOST_EXCESS * most)
    if spared.any():
        kept = counted(int(spared.sum()), "sample")
        report(log, f"--mind keeps {kept} whose missing calls fall mostly on poorly called variants.")
    return spared


def _allowing_for_merges(passing: Array, sizes: Array) -> Array:
    """From who passes on ever more of the variants. If many samples all lack some, those are passed over."""
    shared = int(np.argmax(sizes >= min(max(_LEAST_SHARED * sizes[-1], _FEWEST_SHARED), sizes[-1])))
    saved = passing[shared] & ~passing[-1]
    if saved.mean() <= _WORRYING_LOSS:
        return passing[-1]
    report(
        log,
        f"{saved.sum():,} samples lack variants that the others have, as after a merge of arrays. They are "
        f"kept: --mind judges by the {sizes[shared]:,.0f} best called variants, and --geno removes variants.",
        warn=True,
    )
    return passing[shared]
