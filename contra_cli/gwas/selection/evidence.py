"""A trait's evidence: all that its tables and its report are made from, at any FDR.

It is the durable record of a run directory, so a change to these fields needs a new format and a migration.
docs/cluster.md documents it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array, Columnar, first_in_each
from contra_cli.gwas.cohort.design import Design
from contra_cli.gwas.cohort.variant_qc import Passed
from contra_cli.gwas.hypotheses.loci import Loci
from contra_cli.gwas.joint.marginal import Marginals
from contra_cli.gwas.phenotype import Phenotype
from contra_cli.gwas.recipe import Recipe
from contra_cli.gwas.selection.examination import Examination
from contra_cli.gwas.selection.guards import Checks, judge_variants
from contra_cli.gwas.selection.overview import Listing, Overview
from contra_cli.gwas.testing.contra import HeldOutTests
from contra_cli.inference.fdr import harmonic_mean
from contra_cli.inference.tails import SMALLEST_P
from contra_cli.status import Status


@dataclass(frozen=True)
class TraitSummary:
    """The fields are those of OUT.summary.json."""

    name: str
    binary: bool
    samples: int
    cases: int | None
    covariates: list[str]


@dataclass(frozen=True, eq=False)
class VariantEvidence(Columnar):
    """Every variant of the fileset, in genome order. Numbers are for ALT, and NaN if it was not tested."""

    place: Array  # in the fileset
    status: Array
    frequency: Array
    called: Array  # or -1
    beta: Array
    se: Array
    p: Array
    locus: Array  # or 0


@dataclass(frozen=True, eq=False)
class LocusEvidence(Columnar):
    """Every block with a sound variant, in genome order."""

    number: Array
    lead: Array  # a row of the variants
    start: Array
    end: Array
    n_variants: Array
    p: Array
    p_weighted: Array
    tested_share: Array
    flank_r2: Array
    conditional_fit: Array


@dataclass(frozen=True, eq=False)
class Evidence:
    trait: TraitSummary
    cohort: Overview
    variants: VariantEvidence
    loci: LocusEvidence


def weigh_evidence(
    phenotype: Phenotype,
    scanned: Sequence[Marginals],
    examinations: Sequence[Examination],
    unbalanced: Array,
    listing: Listing,
    passed: Passed,
    design: Design,
    loci: Loci,
    recipe: Recipe,
    overview: Overview,
) -> Evidence:
    marginals = Marginals.joined(scanned)
    shards = list(examinations)
    status = judge_variants(marginals, Checks.joined(shard.checks for shard in shards), unbalanced, loci)
    sound = status == Status.pruned
    tests = HeldOutTests.joined(shard.tests for shard in shards)
    tests = tests.where(sound[tests.variant])
    leads = _choose_leads(tests, sound, marginals, loci)
    status[leads] = Status.lead
    rows = listing.candidates[passed.rows]
    binary = phenotype.family.binary
    return Evidence(
        trait=TraitSummary(
            name=phenotype.name,
            binary=binary,
            samples=int(phenotype.known.sum()),
            cases=int(phenotype.scores.sum()) if binary else None,
            covariates=design.names,
        ),
        cohort=overview,
        variants=_list_variants(marginals, status, listing, passed, loci),
        loci=_combine_splits(tests, leads, rows, passed.sites.position, loci, recipe.splits),
    )


def _choose_leads(tests: HeldOutTests, sound: Array, marginals: Marginals, loci: Loci) -> Array:
    """Each block's sound variant that training favoured most, or else the strongest in the scan."""
    members = np.flatnonzero(sound & (loci.block_of >= 0))
    support = np.bincount(tests.variant, tests.share, len(sound))
    return members[first_in_each(loci.block_of[members], -support[members], -np.abs(marginals.z[members]))]


def _combine_splits(
    tests: HeldOutTests, leads: Array, rows: Array, positions: Array, loci: Loci, n_splits: int
) -> LocusEvidence:
    numbers = loci.block_of[leads]
    blocks = loci.blocks.where(numbers)
    locus = np.searchsorted(numbers, loci.block_of[tests.variant])
    n_tested = np.bincount(locus, minlength=len(leads))
    weighted = harmonic_mean(locus, tests.p, tests.share * len(leads), len(leads), n_splits)

    def of_leads(values: Array) -> Array:
        by_variant = np.full(len(rows), np.nan)
        by_variant[tests.variant] = values
        return by_variant[leads]

    return LocusEvidence(
        number=numbers + 1,
        lead=rows[leads],
        start=positions[blocks.starts],
        end=positions[blocks.stops - 1],
        n_variants=blocks.stops - blocks.starts,
        p=n_splits / (np.bincount(locus, 1 / tests.p, len(leads)) + n_splits - n_tested),
        p_weighted=weighted.clip(SMALLEST_P),
        tested_share=n_tested / n_splits,
        flank_r2=of_leads(tests.flank_r2),
        conditional_fit=of_leads(tests.conditional_fit),
    )


def _list_variants(
    marginals: Marginals, status: Array, listing: Listing, passed: Passed, loci: Loci
) -> VariantEvidence:
    in_scope = slice(None) if loci.in_scope.all() else loci.in_scope
    rows = listing.candidates[passed.rows][in_scope]

    def spread(values: Array, blank: float = np.nan) -> Array:
        column = np.full(len(listing.status), blank, values.dtype)
        column[rows] = values[in_scope]
        return column

    every_status = listing.status_after(passed)
    every_status[rows] = status[in_scope]
    counts_ref = passed.genotypes.swapped
    return VariantEvidence(
        place=listing.place,
        status=every_status,
        frequency=spread(np.where(counts_ref, 1 - marginals.frequency, marginals.frequency)),
        called=spread(marginals.called, blank=-1),
        beta=spread(np.where(counts_ref, -marginals.beta, marginals.beta)),
        se=spread(marginals.se),
        p=spread(marginals.p),
        locus=spread(np.where(status <= Status.lead, loci.block_of + 1, 0).astype(np.int32), blank=0),
    )
