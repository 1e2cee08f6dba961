"""Everything that a command reads before it touches a genotype."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from contra_cli.arrays import Array
from contra_cli.config import Settings
from contra_cli.errors import InputError
from contra_cli.genetics import packed
from contra_cli.genetics.numbering import autosomes_by_calls
from contra_cli.inputs.chromosomes import are_scaffolds
from contra_cli.inputs.covariates import Covariates, read_covariates
from contra_cli.inputs.fileset import Fileset, open_fileset, read_prefix_list
from contra_cli.inputs.identities import read_sample_lists
from contra_cli.inputs.kinship import RelatedPairs, read_kinship
from contra_cli.inputs.phenotypes import Coding, Trait, read_traits
from contra_cli.inputs.sample_columns import TableSource
from contra_cli.inputs.variant_lists import conditioned_variants, listed_variants, select_chromosomes
from contra_cli.transcript import report

log = logging.getLogger(__name__)

_HASHED_BYTES = 2**24


class Status(IntEnum):
    """The STATUS column. A variant that nothing has removed is `pruned` unless it leads its block."""

    pruned = 0
    lead = 1
    excluded = 2
    unplaced = 3
    y_or_mt = 4
    multiallelic = 5
    conditioned = 6
    geno = 7
    monomorphic = 8
    hwe = 9
    maf = 10
    collinear = 11
    differential_missingness = 12
    hwe_ancestry = 13
    ld_contradicted = 14
    ld_unconfirmed = 15


@dataclass(frozen=True)
class Cohort:
    fileset: Fileset
    variants: pd.DataFrame  # in genome order; the index is the place in the fileset
    status: Array
    chosen: Array  # the samples that --keep and --remove leave
    covariates: Covariates
    like_plink: bool  # keeps Y, MT and monomorphic variants, and trusts the labels
    background: Array  # excluded variants that still serve for PCs, relatives and flanks
    traits: list[Trait] = field(default_factory=list)
    refused_traits: dict[str, InputError] = field(default_factory=dict)
    kinship: RelatedPairs | None = None

    @cached_property
    def candidates(self) -> Array:
        """The rows of `variants` that go on to QC."""
        return np.flatnonzero((self.status == Status.pruned) | self.background)

    @cached_property
    def on_scaffold(self) -> Array:
        return are_scaffolds(self.variants["CODE"].to_numpy())

    @property
    def has_scaffolds(self) -> bool:
        return bool(self.on_scaffold[self.candidates].any())

    @cached_property
    def fingerprint(self) -> list[object]:
        """Small files by content. Large ones also by place, size and times, which no edit can keep."""
        marks: list[object] = []
        for path in self.fileset.paths:
            with path.open("rb") as file:
                marks.append(hashlib.sha256(file.read(_HASHED_BYTES)).hexdigest())
            if (stat := path.stat()).st_size > _HASHED_BYTES:
                marks.append((str(path.resolve()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
        return marks


def open_genotypes(settings: Settings) -> Fileset:
    def with_listed(given: Sequence[str], lists: Sequence[str]) -> list[str]:
        return [*given, *(prefix for path in lists for prefix in read_prefix_list(path))]

    return open_fileset(
        bfile=with_listed(settings.bfile, settings.bfile_list),
        pfile=with_listed(settings.pfile, settings.pfile_list),
        bpfile=settings.bpfile,
        chr_set=settings.chr_set,
    )


def input_paths(settings: Settings, cohort: Cohort) -> list[Path]:
    return [*cohort.fileset.paths, *map(Path, settings.input_files)]


def load_cohort(
    settings: Settings,
    fileset: Fileset | None = None,
    *,
    covar: Sequence[TableSource] = (),
    like_plink: bool = False,
) -> Cohort:
    """All but the traits. `covar` stands in for the files of the settings."""
    fileset = fileset or open_genotypes(settings)
    if autosomes := autosomes_by_calls(fileset):
        report(
            log, f"By their calls, the chromosomes numbered 23 to {autosomes} are not a person's X, Y or MT."
        )
        fileset = fileset.with_autosomes(autosomes)
    samples, variants = fileset.samples, _in_genome_order(fileset.variants)
    log.info("Read %s samples and %s variants.", f"{len(samples):,}", f"{len(variants):,}")
    chosen = read_sample_lists(settings.keep, samples) if settings.keep else np.ones(len(samples), bool)
    chosen &= ~read_sample_lists(settings.remove, samples, may_name_nobody=True)
    if chosen.sum() < 2:
        raise InputError(
            f"Only {chosen.sum()} of {len(samples)} samples are left; check --keep and --remove."
        )
    status = _variant_status(settings, variants, fileset.autosomes, keep_y_and_mt=like_plink)
    covariates = read_covariates(
        covar or settings.covar, settings.covar_name, samples, minus_nine=settings.minus_nine
    )
    covariates = _with_conditioned(covariates, fileset, variants[status == Status.conditioned])
    kinship = read_kinship(settings.kinship, samples) if settings.kinship else None
    return Cohort(
        fileset,
        variants,
        status,
        chosen,
        covariates,
        like_plink,
        np.zeros(len(status), bool),
        kinship=kinship,
    )


def _with_conditioned(covariates: Covariates, fileset: Fileset, variants: pd.DataFrame) -> Covariates:
    """A missing call stays missing: with the mean in its place, neighbours would take up the signal."""
    codes = packed.unpack(fileset.read(variants.index.to_numpy()), len(fileset.samples))
    dosages = np.where(codes == packed.MISSING, np.nan, packed.DOSAGE[codes])
    return Covariates([*covariates.names, *variants["ID"]], np.c_[covariates.values, dosages.T])


def with_background(cohort: Cohort) -> Cohort:
    """Lists choose what is tested. The FDR rests on PCs, relatives and flanks, which need the whole file."""
    variants = cohort.variants
    usable = variants["KIND"].isin(["autosome", "X", "XY"]).to_numpy() & ~variants["MULTIALLELIC"].to_numpy()
    background = usable & (cohort.status == Status.excluded)
    if background.any():
        log.info("%s excluded variants serve for PCs, relatives and flanks.", f"{background.sum():,}")
    return replace(cohort, background=background)


def with_traits(settings: Settings, cohort: Cohort, pheno: Sequence[TableSource] = ()) -> Cohort:
    """`pheno` stands in for the files of the settings."""
    coding = Coding(settings.one_is_case, settings.zero_is_missing, settings.minus_nine)
    traits, unreadable = read_traits(
        pheno or settings.pheno, settings.pheno_name, cohort.fileset.samples, coding
    )
    return replace(cohort, traits=traits, refused_traits=unreadable)


def _in_genome_order(variants: pd.DataFrame) -> pd.DataFrame:
    """Among equal positions the file's order stands, as it may be all that is known of the map."""
    order = np.lexsort((variants["POS"].to_numpy(), variants["CODE"].to_numpy()))
    return variants if (np.diff(order) == 1).all() else variants.iloc[order]


def _variant_status(
    settings: Settings, variants: pd.DataFrame, autosomes: int | None, keep_y_and_mt: bool
) -> Array:
    wanted = ~listed_variants(settings.exclude, variants, "--exclude")
    if settings.chr:
        wanted &= select_chromosomes(variants, ",".join(settings.chr), autosomes)
    if settings.extract:
        wanted &= listed_variants(settings.extract, variants, "--extract")
    reasons = {
        Status.conditioned: conditioned_variants(settings.condition_list, variants),
        Status.excluded: ~wanted,
        Status.unplaced: (variants["KIND"] == "unplaced").to_numpy(),
        Status.y_or_mt: variants["KIND"].isin([] if keep_y_and_mt else ["Y", "MT"]).to_numpy(),
        Status.multiallelic: variants["MULTIALLELIC"].to_numpy(),
    }
    status = np.select(list(reasons.values()), list(reasons), Status.pruned).astype(np.int8)
    if (status != Status.pruned).all():
        raise InputError(
            f"No variant is left ({describe_statuses(status)}); check the chromosomes and ID lists."
        )
    return status


def count_statuses(status: Array) -> dict[str, int]:
    """How many variants each filter removed."""
    counts = np.bincount(status, minlength=len(Status))
    return {reason.name: int(counts[reason]) for reason in Status if reason > Status.lead and counts[reason]}


def describe_statuses(status: Array) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in count_statuses(status).items()) or "none"
