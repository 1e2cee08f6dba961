"""The STATUS and WHY_NOT columns: what became of each variant, and of each hit in the scan."""

from enum import IntEnum
from typing import Self

import numpy as np

from contra_cli.arrays import Array

GENOME_WIDE = 5e-8


class _Code(IntEnum):
    """Stored evidence holds these numbers, so a new member takes a new one."""

    meaning: str

    def __new__(cls, value: int, meaning: str = "") -> Self:
        code = int.__new__(cls, value)
        code._value_ = value
        code.meaning = meaning
        return code


class Shortfall(_Code):
    none = 0, "it is no hit"
    linkage = 1, "LD with a stronger locus explains it"
    outliers = 2, "a few extreme values of the trait drive it"
    inflation = 3, "the markers show the scan to be inflated, and it does not stand out from them"
    other_loci = 4, "the other loci together explain it"
    not_chosen = 5, "given the other loci and any relatives, training seldom chose it"
    flanks = 6, "its flanks predict it, so CONTRA cannot place it in this block"
    weak = 7, "its evidence falls short of the FDR"
    unplaced = 8, "variants far away on the map explain it almost as well, so it cannot be placed"


class Status(_Code):
    """A variant that nothing has removed is `pruned`, unless it leads its locus."""

    pruned = 0, "Represented by its locus's lead"
    lead = 1, "Lead of its locus"
    excluded = 2, "Left out by --extract, --exclude or --chr"
    unplaced = 3, "No chromosome or position"
    y_or_mt = 4, "On Y or MT"
    multiallelic = 5, "Multi-allelic"
    conditioned = 6, "Used as a covariate (--condition-list)"
    geno = 7, "Too many missing calls (--geno)"
    monomorphic = 8, "Monomorphic"
    hwe = 9, "Out of Hardy-Weinberg equilibrium (--hwe)"
    maf = 10, "Too rare (--maf)"
    collinear = 11, "Determined by the covariates"
    differential_missingness = 12, "Suspected artefact: missing calls follow the trait"
    hwe_ancestry = 13, "Suspected artefact: out of equilibrium given ancestry"
    ld_contradicted = 14, "Suspected artefact: its LD neighbours contradict it"
    ld_unconfirmed = 15, "Suspected artefact: its LD neighbours do not confirm it"
    info = 16, "Poorly imputed (--min-info)"
    imputation_batch = 17, "Suspected artefact: how well it is imputed follows the trait"


ARTEFACTS = [status.name for status in Status if status.meaning.startswith("Suspected artefact")]


def first_reason(reasons: dict[Status, Array]) -> Array:
    """Each variant's first status whose mask holds, or else `pruned`."""
    return np.select(list(reasons.values()), list(reasons), Status.pruned).astype(np.int8)


def count_left_out(status: Array) -> dict[str, int]:
    counts = np.bincount(status, minlength=len(Status))
    return {reason.name: int(counts[reason]) for reason in Status if reason > Status.lead and counts[reason]}


def describe_left_out(status: Array) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in count_left_out(status).items()) or "none"
