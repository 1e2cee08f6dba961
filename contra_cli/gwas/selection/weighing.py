"""From the scan, the tests and the guards to a trait's evidence."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from contra_cli.arrays import Array
from contra_cli.gwas.cohort.variant_qc import Passed
from contra_cli.gwas.conditionals.neighbourhoods import Genome
from contra_cli.gwas.hypotheses.loci import Loci
from contra_cli.gwas.joint.marginal import Marginals
from contra_cli.gwas.phenotype import Phenotype
from contra_cli.gwas.recipe import Recipe
from contra_cli.gwas.selection.bounds import Bounds, draw_bounds
from contra_cli.gwas.selection.combining import BlockEvidence, combine_splits, share_budget, strongest_members
from contra_cli.gwas.selection.evidence import (
    Evidence,
    LocusEvidence,
    PlaceEvidence,
    TraitSummary,
    VariantEvidence,
)
from contra_cli.gwas.selection.examination import Examination
from contra_cli.gwas.selection.guards import Verdict
from contra_cli.gwas.selection.linkage import place_signals
from contra_cli.gwas.selection.overview import Listing, Overview
from contra_cli.gwas.selection.regions import find_partners
from contra_cli.gwas.selection.shortfalls import SUGGESTIVE, explain_shortfalls
from contra_cli.gwas.selection.vetting import JointResult
from contra_cli.gwas.testing.contra import HeldOutTests
from contra_cli.status import Status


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
    found = _list_loci(blocks, bounds, owner, confirmed, marginals, joint, passed, binary=binary)
    status[found.lead] = Status.lead
    partners = find_partners(found, genome)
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
        loci=replace(found, lead=rows[found.lead]),
        places=_list_places(joint, rows),
        info=_list_info(listing, passed),
        partners=replace(partners, variant=rows[partners.variant]),
    )


def _list_loci(
    blocks: BlockEvidence,
    bounds: Bounds,
    owner: Array,
    confirmed: Array,
    marginals: Marginals,
    joint: JointResult | None,
    passed: Passed,
    *,
    binary: bool,
) -> LocusEvidence:
    """What is left of a block that gave way to another locus stays a locus, with no evidence.

    Leads are numbered among the passed variants.
    """
    strongest = strongest_members(owner, owner >= 0, -marginals.p, np.abs(marginals.z))
    rows = owner[strongest]
    own = blocks.where(rows)
    stands = bounds.joined_to[rows] < 0
    leads = np.where(stands, own.lead, strongest)
    members = np.flatnonzero(owner >= 0)
    first, last = np.full(len(blocks), len(owner)), np.zeros(len(blocks), np.int64)
    np.minimum.at(first, owner[members], members)
    np.maximum.at(last, owner[members], members)
    first = np.where(stands, bounds.first[rows], first[rows])
    last = np.where(stands, bounds.last[rows], last[rows])

    def pooled(p: Array) -> Array:
        least = p.copy()
        np.fmin.at(least, bounds.merged_into, p)
        return np.where(stands, least[rows], 1)

    shortfall = explain_shortfalls(own, strongest, ~stands, marginals, joint, binary)
    return LocusEvidence(
        number=own.block + 1,
        lead=leads,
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
        confirmed=np.isin(leads, confirmed),
        shortfall=shortfall,
        ld_with=np.r_[blocks.block + 1, 0][bounds.joined_to[rows]],
    )


def _list_info(listing: Listing, passed: Passed) -> Array | None:
    if not passed.genotypes.has_dosages:
        return None
    info = np.full(len(listing.status), np.nan, np.float32)
    info[listing.candidates] = passed.info
    return info


def _list_places(joint: JointResult | None, rows: Array) -> PlaceEvidence:
    if not joint:
        return PlaceEvidence(*(np.zeros(0, kind) for kind in (np.int64, np.int64, float, bool)))
    places = joint.places
    return PlaceEvidence(rows[places.variant], places.signal + 1, places.pip, places.in_set)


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
