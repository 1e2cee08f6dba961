"""Everything that a command reads before it touches a genotype."""

import hashlib
import logging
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
from contra_cli.inputs.chromosomes import are_scaffolds
from contra_cli.inputs.covariates import Covariates, read_covariates
from contra_cli.inputs.fileset import Fileset, open_fileset, read_prefix_list
from contra_cli.inputs.kinship import read_kinship
from contra_cli.inputs.phenotypes import Trait, read_traits
from contra_cli.inputs.samples import read_sample_list
from contra_cli.inputs.variants import read_variant_list, select_chromosomes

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
    like_plink: bool  # keeps Y, MT and monomorphic variants, and the file's order among equal positions
    background: Array  # excluded variants that still serve for PCs, relatives and scaffolds' LD
    traits: list[Trait] = field(default_factory=list)
    refused_traits: dict[str, str] = field(default_factory=dict)
    kinship: tuple[Array, Array, Array] | None = None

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
    prefixes = [
        [*given, *(read_prefix_list(listed) if listed else [])]
        for given, listed in ((settings.bfile, settings.bfile_list), (settings.pfile, settings.pfile_list))
    ]
    return open_fileset(prefixes[0], prefixes[1], settings.chr_set)


def input_paths(settings: Settings, cohort: Cohort) -> list[Path]:
    named = (
        settings.bfile_list,
        settings.pfile_list,
        settings.pheno,
        settings.covar,
        settings.condition_list,
    )
    lists = (settings.kinship, settings.keep, settings.remove, settings.extract, settings.exclude)
    return [*cohort.fileset.paths, *(Path(path) for path in (*named, *lists) if path)]


def load_cohort(settings: Settings, fileset: Fileset | None = None, *, like_plink: bool = False) -> Cohort:
    """All but the traits."""
    fileset = fileset or open_genotypes(settings)
    samples, variants = fileset.samples, _in_genome_order(fileset.variants, break_ties=not like_plink)
    log.info("Read %s samples and %s variants.", f"{len(samples):,}", f"{len(variants):,}")
    chosen = np.ones(len(samples), bool)
    if settings.keep:
        chosen &= read_sample_list(settings.keep, samples)
    if settings.remove:
        chosen &= ~read_sample_list(settings.remove, samples)
    if chosen.sum() < 2:
        raise InputError(
            f"Only {chosen.sum()} of {len(samples)} samples are left; check --keep and --remove."
        )
    status = _variant_status(settings, variants, keep_y_and_mt=like_plink)
    covariates = read_covariates(settings.covar, settings.covar_name, samples, minus_nine=settings.minus_nine)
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


def with_background(settings: Settings, cohort: Cohort) -> Cohort:
    """When few chromosomes are tested, keep the others for PCs and kinship, on which the FDR depends.

    When any scaffold is tested they are kept too, as its neighbours may be among them.
    """
    variants = cohort.variants
    usable = (variants["KIND"] == "autosome").to_numpy() & ~variants["MULTIALLELIC"].to_numpy()
    tested = variants["CODE"].isin(variants["CODE"].iloc[cohort.candidates].unique()).to_numpy()
    background = usable & ~tested & (cohort.status == Status.excluded)
    if background.sum() <= (0 if cohort.has_scaffolds else usable.sum() / 2):
        return cohort
    if settings.exclude:
        background &= ~variants["ID"].isin(read_variant_list(settings.exclude)).to_numpy(bool)
    log.info("%s variants on other chromosomes are used, but not tested.", f"{background.sum():,}")
    return replace(cohort, background=background)


def with_traits(settings: Settings, cohort: Cohort) -> Cohort:
    traits, unreadable = read_traits(
        settings.pheno,
        settings.pheno_name,
        cohort.fileset.samples,
        one_is_case=settings.one_is_case,
        minus_nine=settings.minus_nine,
    )
    return replace(cohort, traits=traits, refused_traits=unreadable)


def _in_genome_order(variants: pd.DataFrame, break_ties: bool) -> pd.DataFrame:
    place = variants["CODE"].to_numpy(), variants["POS"].to_numpy()
    order = np.lexsort(place[::-1])
    same = (np.diff(place[0][order]) == 0) & (np.diff(place[1][order]) == 0)
    if break_ties and same.any():
        tied = np.r_[same, False] | np.r_[False, same]
        order[tied] = (
            variants.iloc[order[tied]].sort_values(["CODE", "POS", "ID", "REF", "ALT"], kind="stable").index
        )
    return variants if (np.diff(order) == 1).all() else variants.iloc[order]


def _variant_status(settings: Settings, variants: pd.DataFrame, keep_y_and_mt: bool) -> Array:
    def listed(path: str) -> Array:
        return variants["ID"].isin(read_variant_list(path)).to_numpy(bool)

    wanted = np.ones(len(variants), bool)
    if settings.chr:
        wanted &= select_chromosomes(variants, ",".join(settings.chr), settings.chr_set)
    if settings.extract:
        wanted &= listed(settings.extract)
    if settings.exclude:
        wanted &= ~listed(settings.exclude)
    reasons = {
        Status.conditioned: _conditioned(settings.condition_list, variants),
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


def _conditioned(path: str | None, variants: pd.DataFrame) -> Array:
    names = dict.fromkeys(read_variant_list(path) if path else [])
    mask = variants["ID"].isin(list(names)).to_numpy(bool)
    matches = variants["ID"][mask].value_counts()
    for name in names:
        if (count := matches.get(name, 0)) != 1:
            raise InputError(f"{path} lists {name}, which is the ID of {count} variants; each must name one.")
    if (multiallelic := variants["ID"][mask & variants["MULTIALLELIC"].to_numpy()]).size:
        raise InputError(f"{path} lists {multiallelic.iloc[0]}, which is multi-allelic; split it first.")
    return mask


def count_statuses(status: Array) -> dict[str, int]:
    """How many variants each filter removed."""
    counts = np.bincount(status, minlength=len(Status))
    return {reason.name: int(counts[reason]) for reason in Status if reason > Status.lead and counts[reason]}


def describe_statuses(status: Array) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in count_statuses(status).items()) or "none"
