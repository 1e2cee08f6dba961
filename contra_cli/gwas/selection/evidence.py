"""A trait's evidence: all that its tables and its report are made from, at any FDR.

It is the durable record of a run directory, so a change to these fields needs a new format and a migration.
docs/cluster.md documents it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from contra_cli.arrays import Array, Columnar
from contra_cli.gwas.cohort.variant_qc import Passed
from contra_cli.gwas.conditionals.neighbourhoods import Genome
from contra_cli.gwas.hypotheses.loci import Loci
from contra_cli.gwas.joint.marginal import Marginals
from contra_cli.gwas.phenotype import Phenotype
from contra_cli.gwas.recipe import Recipe
from contra_cli.gwas.selection.bounds import SURE, Bounds, draw_bounds
from contra_cli.gwas.selection.combining import BlockEvidence, combine_splits, share_budget, strongest_members
from contra_cli.gwas.selection.examination import Examination
from contra_cli.gwas.selection.guards import Verdict
from contra_cli.gwas.selection.linkage import place_signals
from contra_cli.gwas.selection.overview import Listing, Overview
from contra_cli.gwas.selection.shortfalls import SUGGESTIVE, explain_shortfalls
from contra_cli.gwas.selection.vetting import JointResult
from contra_cli.gwas.testing.contra import HeldOutTests
from contra_cli.status import Status


@dataclass(frozen=True)
class TraitSummary:
    """The fields are those of OUT.summary.json."""

    name: str
    binary: bool
    samples: int
    cases: int | None
    covariates: list[str]
    joint_share: float
    kin_share: float | None  # of the variance that the joint model leaves
    inflation: float | None  # that the joint model measured on the markers, and allowed for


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
    """Every locus with a sound variant, in genome order."""

    number: Array
    lead: Array  # a row of the variants
    start: Array
    end: Array
    n_variants: Array
    p: Array
    p_joint: Array
    by_contra: Array  # Each test's p-value over its share of the budget. The lower one is P_WEIGHTED.
    by_joint: Array
    tested_share: Array
    flank_r2: Array
    conditional_fit: Array
    confirmed: Array
    shortfall: Array  # what would keep its scan hit from being selected, or 0 if it has none
    ld_with: Array  # a locus, or 0


@dataclass(frozen=True, eq=False)
class PlaceEvidence(Columnar):
    """The variants that the joint model's effects may be at. One can have a row for each of several."""

    variant: Array  # a row of the variants
    signal: Array  # the effect's number, from 1
    pip: Array
    in_set: Array  # the 95% credible set, of an effect that is sure enough to have one


@dataclass(frozen=True, eq=False)
class Evidence:
    trait: TraitSummary
    cohort: Overview
    variants: VariantEvidence
    loci: LocusEvidence
    places: PlaceEvidence


def weigh_evidence(
    phenotype: Phenotype,
    marginals: Marginals,
    examinations: Sequence[Examination],
    verdict: Verdict,
    joint: JointResult | None,
    joint_share: float,
    listing: Listing,
    genome: Genome,
    loci: Loci,
    recipe: Recipe,
    overview: Overview,
) -> Evidence:
    passed = genome.passed
    binary = phenotype.family.binary
    status = (joint or verdict).status.copy()
    sound = status == Status.pruned
    scan_z = np.nan_to_num(marginals.z)
    tests = HeldOutTests.joined(shard.tests for shard in examinations)
    blocks = combine_splits(tests, sound, scan_z, loci, recipe.splits)
    confirmed = verdict.checks.variant[verdict.checks.confirmed]
    if joint:
        joint, elsewhere = place_signals(joint, genome, loci)
        blocks = share_budget(blocks, joint.signals, elsewhere, loci, joint_share)
        bounds = draw_bounds(blocks, joint, scan_z, sound & (marginals.p < SUGGESTIVE), genome, loci)
        confirmed = np.r_[confirmed, joint.confirmed]
    else:
        bounds = Bounds.of_blocks(blocks, loci)
    owner = np.where(sound, bounds.owner, -1)
    rows = listing.candidates[passed.rows]
    found = _list_loci(blocks, bounds, owner, marginals, joint, passed, binary)
    status[found.lead] = Status.lead
    return Evidence(
        trait=TraitSummary(
            name=phenotype.name,
            binary=binary,
            samples=int(phenotype.known.sum()),
            cases=int(phenotype.scores.sum()) if binary else None,
            covariates=genome.design.names,
            joint_share=joint_share,
            kin_share=round(joint.h, 3) if joint else None,
            inflation=round(joint.inflation, 3) if joint else None,
        ),
        cohort=overview,
        variants=_list_variants(marginals, status, np.r_[blocks.block + 1, 0][owner], listing, passed, loci),
        loci=replace(found, lead=rows[found.lead], confirmed=np.isin(found.lead, confirmed)),
        places=_list_places(joint, rows),
    )


def _list_loci(
    blocks: BlockEvidence,
    bounds: Bounds,
    owner: Array,
    marginals: Marginals,
    joint: JointResult | None,
    passed: Passed,
    binary: bool,
) -> LocusEvidence:
    """What is left of a block that gave way to another locus stays a locus, with no evidence."""
    strongest = strongest_members(owner, owner >= 0, -marginals.p, np.abs(marginals.z))
    rows = owner[strongest]
    own = blocks.where(rows)
    stands = bounds.joined_to[rows] < 0
    members = np.flatnonzero(owner >= 0)
    first, last = np.full(len(blocks), len(owner)), np.zeros(len(blocks), np.int64)
    np.minimum.at(first, owner[members], members)
    np.maximum.at(last, owner[members], members)
    first, last = (
        np.where(stands, wide[rows], left[rows])
        for wide, left in ((bounds.first, first), (bounds.last, last))
    )

    def pooled(p: Array) -> Array:
        least = p.copy()
        np.fmin.at(least, bounds.merged_into, p)
        return np.where(stands, least[rows], 1)

    shortfall = explain_shortfalls(own, strongest, ~stands, marginals, joint, binary)
    return LocusEvidence(
        number=own.block + 1,
        lead=np.where(stands, own.lead, strongest),
        start=passed.sites.position[first],
        end=passed.sites.position[last],
        n_variants=last - first + 1,
        p=pooled(blocks.p),
        p_joint=pooled(blocks.p_joint),
        by_contra=pooled(blocks.by_contra),
        by_joint=pooled(blocks.by_joint),
        tested_share=own.tested_share * stands,
        flank_r2=own.flank_r2,
        conditional_fit=own.conditional_fit,
        confirmed=stands,
        shortfall=shortfall,
        ld_with=np.r_[blocks.block + 1, 0][bounds.joined_to[rows]],
    )


def _list_places(joint: JointResult | None, rows: Array) -> PlaceEvidence:
    if not joint:
        return PlaceEvidence(*(np.zeros(0, kind) for kind in (np.int64, np.int64, float, bool)))
    places = joint.places
    chance = joint.signals.chance[places.signal]
    return PlaceEvidence(
        rows[places.variant], places.signal + 1, chance * places.share, places.in_set & (chance > SURE)
    )


def _list_variants(
    marginals: Marginals, status: Array, locus: Array, listing: Listing, passed: Passed, loci: Loci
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
        locus=spread(locus.astype(np.int32), blank=0),
    )
