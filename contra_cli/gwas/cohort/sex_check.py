"""The sexes and ploidy that the analysis uses, and how they differ from the labels."""

import logging
from dataclasses import replace

import numpy as np

from contra_cli.arrays import Array, OrderedMap
from contra_cli.gwas.cohort.candidates import Candidates
from contra_cli.gwas.cohort.ploidy import Ploidy, find_ploidy
from contra_cli.gwas.cohort.sample_qc import KeptSamples
from contra_cli.observations import MALE, UNKNOWN_SEX, Kind
from contra_cli.transcript import report
from contra_cli.wording import counted, listed

log = logging.getLogger(__name__)


def check_sexes(candidates: Candidates, kept: KeptSamples, ordered_map: OrderedMap) -> Ploidy:
    sites = candidates.sites
    genotypes = replace(candidates.genotypes.as_called(), kept=kept.mask)
    if candidates.haploid:
        everywhere = np.ones(len(sites), bool)
        return Ploidy(np.full_like(genotypes.sex, MALE), haploid=everywhere, sex_linked=~everywhere)
    if candidates.like_plink:
        named = sites.of_kind(Kind.X, Kind.Y)
        return Ploidy(genotypes.sex, haploid=named, sex_linked=named)
    found = find_ploidy(genotypes, sites.sequence, sites.of_kind(Kind.X), ordered_map)
    if found.haploid.any():
        _report_chromosomes(candidates, found)
        _report_sexes(genotypes.sex, found, on_x=bool((found.haploid & sites.of_kind(Kind.X)).any()))
    elif found.sex_linked.any() and (males := (genotypes.sex == MALE).sum()):
        report(log, f"X is diploid in all {males:,} recorded males, and is tested as such.", warn=True)
    return replace(found, sex_linked=found.sex_linked | sites.of_kind(Kind.XY))


def _report_chromosomes(candidates: Candidates, found: Ploidy) -> None:
    unnamed = np.unique(candidates.sites.sequence[found.haploid & ~candidates.sites.of_kind(Kind.X)])
    if names := [candidates.sequence_names[sequence] for sequence in unnamed.tolist()]:
        report(log, f"One sex has one copy of {listed(names)}: treated as X is.")
    if diploid := (found.sex_linked & ~found.haploid).sum():
        report(log, f"{diploid:,} variants on a sex chromosome are pseudoautosomal, and tested as diploid.")


def _report_sexes(recorded: Array, found: Ploidy, *, on_x: bool) -> None:
    was_known = recorded != UNKNOWN_SEX
    is_known = found.sex != UNKNOWN_SEX
    disagreeing = (was_known & is_known & (recorded != found.sex)).sum()
    if not on_x:  # Either sex may be the one with one copy.
        disagreeing = min(disagreeing, (was_known & is_known).sum() - disagreeing)
    report(
        log,
        f"Sex follows the calls. They contradict the recorded sex of {counted(disagreeing, 'sample')}, "
        f"give that of {(is_known & ~was_known).sum():,} more, and leave {(~is_known).sum():,} unknown.",
        warn=bool(disagreeing or (was_known & ~is_known).any()),
    )
