"""A trait's evidence: all that its tables and its report are made from, at any FDR.

It is the durable record of a run directory, so a change to these fields needs a new format and a migration.
docs/cluster.md documents it.
"""

from dataclasses import dataclass, field

import numpy as np

from contra_cli.arrays import Array, Columnar, significant
from contra_cli.gwas.selection.overview import Overview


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

    @property
    def p_weighted(self) -> Array:
        """To the digits that are written, so that BH on the file gives the same selection."""
        return significant(np.minimum(self.by_contra, self.by_joint))

    def listed(self) -> Array:
        """The rows that either test has evidence on, or that have a hit in the scan, best first."""
        order = np.lexsort((self.p, self.p_weighted))
        return order[((self.tested_share > 0) | (self.p_joint < 1) | (self.shortfall > 0))[order]]


@dataclass(frozen=True, eq=False)
class PlaceEvidence(Columnar):
    """The variants that the joint model's effects may be at. One can have a row for each of several."""

    variant: Array  # a row of the variants
    signal: Array  # the effect's number, from 1
    pip: Array  # An effect's add up to the chance that it exists.
    in_set: Array  # the 95% credible set, of an effect that is sure enough to have one


@dataclass(frozen=True, eq=False)
class PartnerEvidence(Columnar):
    """For regional plots: the variants in LD with the lead of each of the best loci."""

    locus: Array
    variant: Array  # a row of the variants
    r2: Array

    @classmethod
    def none(cls) -> PartnerEvidence:
        return cls(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32))


@dataclass(frozen=True, eq=False)
class Evidence:
    trait: TraitSummary
    cohort: Overview
    variants: VariantEvidence
    loci: LocusEvidence
    places: PlaceEvidence
    partners: PartnerEvidence = field(default_factory=PartnerEvidence.none)  # not in format 2
    info: Array | None = None  # for each of the variants, if the genotypes have dosages
