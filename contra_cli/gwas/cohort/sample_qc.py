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
from contra_cli.transcript import report

log = logging.getLogger(__name__)

SLACK = 1e-9  # A rate exactly at its threshold passes, whatever the rounding.
_LEAST_FOUNDERS = 50  # Cited: as in PLINK 2.
# Chosen, to tell merged arrays from failed samples:
_TIERS = (0.1, 0.25, 0.5, 1.0)  # of a variant's missing rate
_LEAST_SHARED = 0.05  # of the variants, to judge the samples by
_WORRYING_LOSS = 0.1  # of the samples


@dataclass(frozen=True, eq=False)
class MissingCalls:
    """Each sample's, apart for the variants that few or many samples lack."""

    tiers: Array
    n_variants: Array  # in each of those tiers
    counts: Array  # (tiers, samples)


@dataclass(frozen=True, eq=False)
class KeptSamples:
    mask: Array  # over the fileset's samples
    founders: Array  # among the kept: those that give frequencies and LD for pruning, as in PLINK


def count_missing_calls(part: Part, candidates: Candidates) -> MissingCalls:
    chunk = candidates.genotypes.read(part.of(len(candidates)))
    tier = np.searchsorted(_TIERS, chunk.counts()[:, MISSING] / chunk.n_samples)
    tiers, sizes = np.unique(tier, return_counts=True)
    in_tiers = [chunk] if len(tiers) == 1 else [chunk.take(tier == k) for k in tiers]
    return MissingCalls(tiers, sizes, np.array([own.missing_by_sample() for own in in_tiers], np.uint16))


def keep_samples(candidates: Candidates, missing: Sequence[MissingCalls], mind: float) -> KeptSamples:
    chosen = candidates.genotypes.kept
    kept = chosen.copy()
    kept[chosen] = _passing(candidates, missing, mind)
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


def _passing(candidates: Candidates, missing: Sequence[MissingCalls], mind: float) -> Array:
    """As in PLINK, unless that loses many samples to variants which they all lack, as after a merge."""
    sizes = np.zeros(len(_TIERS))
    counts = np.zeros((len(_TIERS), candidates.genotypes.n_samples))
    for shard in missing:
        sizes[shard.tiers] += shard.n_variants
        counts[shard.tiers] += shard.counts
    sizes = sizes.cumsum()
    passing = counts.cumsum(axis=0) <= (mind + SLACK) * sizes[:, None]
    shared = int(np.argmax(sizes >= _LEAST_SHARED * sizes[-1]))
    saved = passing[shared] & ~passing[-1]
    if candidates.like_plink or saved.mean() <= _WORRYING_LOSS:
        return passing[-1]
    report(
        log,
        f"{saved.sum():,} samples lack variants that the others have, as after a merge of arrays. They are "
        f"kept: --mind judges by the {sizes[shared]:,.0f} best called variants, and --geno removes variants.",
        warn=True,
    )
    return passing[shared]
