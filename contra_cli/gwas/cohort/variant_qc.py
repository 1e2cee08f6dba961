"""--geno, --hwe, --maf and --min-info."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from contra_cli.arrays import Array, Columnar
from contra_cli.errors import InputError
from contra_cli.genotypes.calls import (
    DOSAGE,
    MISSING,
    ONE,
    TWO,
    ZERO,
    called,
    mean_dosage,
    sum_of_squares,
    varies,
)
from contra_cli.genotypes.chunk import Chunk
from contra_cli.genotypes.view import Genotypes
from contra_cli.gwas.cohort.candidates import Candidates, Sites
from contra_cli.gwas.cohort.hardy_weinberg import exact_p_values
from contra_cli.gwas.cohort.ploidy import Ploidy
from contra_cli.gwas.cohort.positions import working_positions
from contra_cli.gwas.cohort.sample_qc import SLACK, KeptSamples, MissingCalls
from contra_cli.gwas.parts import Part
from contra_cli.observations import FEMALE, MALE, Kind
from contra_cli.status import Status, describe_left_out, first_reason

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Filters:
    maf: float
    geno: float
    hwe: float | None
    min_info: float


@dataclass(frozen=True, eq=False)
class Tallies(Columnar):
    counts: Array  # of ALT's calls
    moments: Array  # of its dosages
    doubt: Array
    info: Array
    frequency: Array  # of ALT, in the founders
    missing_rate: Array
    varies: Array
    ref_is_minor: Array
    hwe_p: Array


@dataclass(frozen=True, eq=False)
class Passed:
    """The variants that pass QC, in genome order. Later steps name a variant by its place here."""

    status: Array  # of every candidate
    rows: Array  # among the candidates
    genotypes: Genotypes  # counting the minor allele
    sites: Sites
    positions: Array  # spaced out where the file's say nothing of distance
    counts: Array
    moments: Array  # as `Chunk.moments` gives them
    doubt: Array  # the least share of the true genotypes' variance that the dosages miss
    info: Array  # of every candidate
    means: Array
    founder_maf: Array
    sex_linked: Array

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def n_samples(self) -> int:
        return self.genotypes.n_samples


def with_ploidy(candidates: Candidates, kept: KeptSamples, ploidy: Ploidy) -> Genotypes:
    """The kept samples' genotypes, where a heterozygous call of one copy is missing."""
    sexes = candidates.genotypes.sexes.copy()
    sexes[kept.mask] = ploidy.sex
    return replace(candidates.genotypes, kept=kept.mask, sexes=sexes, male_haploid=ploidy.haploid)


def allele_frequency(read: Callable[[], Chunk], moments: Array, males: Array, haploid: Array) -> Array:
    """Of the counted allele, where a male has one copy of a haploid variant."""
    weighted = moments.astype(float)
    if haploid.any():
        weighted[haploid] -= read().take(haploid).moments(males)[0] / 2
    with np.errstate(invalid="ignore"):
        return weighted @ DOSAGE / (2 * called(weighted))


def tally_variants(
    part: Part,
    candidates: Candidates,
    first_pass: Sequence[MissingCalls],
    genotypes: Genotypes,
    kept: KeptSamples,
    test_hwe: bool,
) -> Tallies:
    span = part.of(len(genotypes))
    sites = candidates.sites.where(span)
    genotypes = genotypes.take(span)
    haploid = genotypes.male_haploid
    read = cache(lambda: genotypes.read(slice(None)))
    if genotypes.n_samples == candidates.genotypes.n_samples and not haploid.any():
        before = first_pass[part.number]
        counts, moments, unknown = before.calls, before.moments, before.doubt
        has_variation = varies(counts)
    else:
        has_variation = varies(read().counts())
        if candidates.like_plink and haploid.any():
            # PLINK's filters count a haploid's heterozygous call as half of each allele.
            read = cache(lambda: replace(candidates.genotypes, kept=kept.mask).read(span))
        counts = read().counts()
        moments, unknown = read().moments(counts=counts)

    of_founders = counts.copy() if kept.founders.all() else read().counts(kept.founders)
    founder_moments = moments if kept.founders.all() else read().moments(kept.founders, of_founders)[0]
    males = kept.founders & (genotypes.sex == MALE)
    females = kept.founders & (genotypes.sex == FEMALE)
    frequency = allele_frequency(read, founder_moments, males, haploid)
    missing_rate = counts[:, MISSING] / genotypes.n_samples
    if (on_y := sites.of_kind(Kind.Y)).any():
        frequency[on_y] = mean_dosage(read().take(on_y).counts(kept.founders & ~females)) / 2
        is_male = genotypes.sex == MALE
        missing_rate[on_y] = read().take(on_y).counts(is_male)[:, MISSING] / max(is_male.sum(), 1)

    hwe_p = np.ones(len(counts))
    if test_hwe:
        of_males = np.zeros_like(counts)
        if haploid.any():
            of_males[haploid] = read().take(haploid).counts(males)
            of_founders[haploid] = read().take(haploid).counts(females)
        hwe_p = np.where(sites.of_kind(Kind.Y, Kind.MT), 1, exact_p_values(of_founders, of_males))
    squares = sum_of_squares(moments).clip(0)
    return Tallies(
        counts=counts,
        moments=moments,
        doubt=(unknown / (unknown + squares).clip(1e-12)).astype(np.float32),
        info=np.where(unknown > 0, _info(moments, haploid * np.mean(genotypes.sex == MALE)), 1).astype(
            np.float32
        ),
        frequency=frequency,
        missing_rate=missing_rate,
        varies=has_variation,
        ref_is_minor=_ref_is_minor(genotypes, counts),
        hwe_p=hwe_p,
    )


def _info(moments: Array, haploid_share: Array) -> Array:
    """MaCH's r²: the dosages' variance over that of genotypes in Hardy-Weinberg proportions."""
    means = mean_dosage(moments)
    expected = called(moments) * means * (1 - means / 2) * (1 + haploid_share)
    return (sum_of_squares(moments) / expected.clip(1e-12)).clip(0, 1)


def _ref_is_minor(genotypes: Genotypes, counts: Array) -> Array:
    """Always counting the minor allele makes every result independent of which allele is ALT."""
    swapped = counts[:, TWO] > counts[:, ZERO]
    if len(ties := np.flatnonzero(counts[:, TWO] == counts[:, ZERO])):
        chunk = genotypes.read(ties)
        for k, row in enumerate(ties.tolist()):
            calls = chunk.calls(k)
            swapped[row] = calls[np.isin(calls, (TWO, ZERO)).argmax()] == TWO
    return swapped


def filter_variants(
    candidates: Candidates, genotypes: Genotypes, ploidy: Ploidy, shards: Sequence[Tallies], filters: Filters
) -> Passed:
    tallies = Tallies.joined(shards)
    maf = np.nan_to_num(0.5 - np.abs(tallies.frequency - 0.5))
    reasons = {
        Status.geno: tallies.missing_rate > filters.geno + SLACK,
        Status.monomorphic: ~tallies.varies,
        Status.hwe: tallies.hwe_p < (filters.hwe or 0),
        Status.maf: maf < filters.maf - SLACK,
        Status.info: tallies.info < filters.min_info,
    }
    if candidates.like_plink:
        del reasons[Status.monomorphic]
    status = first_reason(reasons)
    rows = np.flatnonzero(status == Status.pruned)
    _require_variants(status)
    log.info("%s variants pass QC; left out: %s.", f"{len(rows):,}", describe_left_out(status))

    info, tallies = tallies.info, tallies.where(rows)
    sites = candidates.sites.where(rows)

    def of_minor(of_alt: Array) -> Array:
        return np.where(tallies.ref_is_minor[:, None], of_alt[:, [ZERO, MISSING, ONE, TWO]], of_alt)

    counts = of_minor(tallies.counts)
    moments = of_minor(tallies.moments) if genotypes.has_dosages else counts
    return Passed(
        status=status,
        rows=rows,
        genotypes=replace(genotypes.take(rows), swapped=tallies.ref_is_minor),
        sites=sites,
        positions=sites.position
        if candidates.like_plink
        else working_positions(sites.sequence, sites.position),
        counts=counts,
        moments=moments,
        doubt=tallies.doubt,
        info=info,
        means=mean_dosage(moments),
        founder_maf=np.where(tallies.varies, maf[rows], 0),
        sex_linked=ploidy.sex_linked[rows],
    )


def as_nearest_calls(passed: Passed) -> Passed:
    """For the steps that rounding costs next to nothing, and that it makes several times faster."""
    if not passed.genotypes.has_dosages:
        return passed
    genotypes = replace(passed.genotypes, rounds=True)
    return replace(passed, genotypes=genotypes, moments=passed.counts, means=mean_dosage(passed.counts))


def _require_variants(status: Array) -> None:
    if Status.pruned not in status:
        raise InputError(
            f"No variant passes QC ({describe_left_out(status)}); loosen --maf, --geno, --hwe or --min-info."
        )


def find_scope(passed: Passed, wanted: Array) -> Array:
    """Which passed variants may be tested, given which candidates the user's lists want."""
    _require_variants(passed.status[wanted])
    return wanted[passed.rows]
