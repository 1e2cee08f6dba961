"""The STATUS column: what became of each variant."""

from enum import IntEnum

import numpy as np

from contra_cli.arrays import Array


class Status(IntEnum):
    """A variant that nothing has removed is `pruned`, unless it leads its block.

    Stored evidence holds these numbers, so a new status takes a new one.
    """

    meaning: str

    def __new__(cls, value: int, meaning: str = "") -> "Status":
        status = int.__new__(cls, value)
        status._value_ = value
        status.meaning = meaning
        return status

    pruned = 0, "Represented by its block's lead"
    lead = 1, "Lead of its block"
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


ARTEFACTS = [status.name for status in Status if status.meaning.startswith("Suspected artefact")]


def first_reason(reasons: dict[Status, Array]) -> Array:
    """Each variant's first status whose mask holds, or else `pruned`."""
    return np.select(list(reasons.values()), list(reasons), Status.pruned).astype(np.int8)


def count_left_out(status: Array) -> dict[str, int]:
    counts = np.bincount(status, minlength=len(Status))
    return {reason.name: int(counts[reason]) for reason in Status if reason > Status.lead and counts[reason]}


def describe_left_out(status: Array) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in count_left_out(status).items()) or "none"
