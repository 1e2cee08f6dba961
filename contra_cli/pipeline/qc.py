"""Stages that filter samples and variants, and the division of variants into tasks."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.genetics import packed
from contra_cli.genetics.genotypes import FEMALE, MALE, Genotypes, chunk_rows
from contra_cli.genetics.hardy_weinberg import exact_p_values
from contra_cli.genetics.sex import count_x_heterozygotes, infer_sex
from contra_cli.outputs.store import Result
from contra_cli.pipeline.cohort import Status, describe_statuses
from contra_cli.pipeline.stage import Study, derived, stage

log = logging.getLogger(__name__)

LEAST_FOUNDERS = 50
_SLACK = 1e-9  # A rate exactly at its threshold passes, whatever the rounding.


def shard_count(study: Study) -> int:
    """Known before QC, so that a whole run can be planned at once."""
    return -(-len(study.cohort.candidates) // chunk_rows(len(study.cohort.chosen)))


def shard_rows(study: Study, n_variants: int, shard: int) -> slice:
    return slice(n_variants * shard // shard_count(study), n_variants * (shard + 1) // shard_count(study))


@derived
def chromosome_groups(study: Study) -> list[Array]:
    """Chromosome codes for each task, with small scaffolds sharing one."""
    codes, sizes = np.unique(
        study.cohort.variants["CODE"].to_numpy()[study.cohort.candidates], return_counts=True
    )
    return np.split(codes, 1 + np.flatnonzero(np.diff((np.cumsum(sizes) - sizes) // 1024)))


def chromosome_group_count(study: Study) -> int:
    return len(chromosome_groups(study))


def _read_as_stored(study: Study, kept: Array, rows: Array) -> Genotypes:
    """Rows of the cohort's variant table, counting ALT."""
    variants, fileset = study.cohort.variants, study.cohort.fileset
    haploid = variants["KIND"].isin(["X", "Y"]).to_numpy()[rows]
    return Genotypes(
        fileset,
        kept,
        fileset.samples.sex,
        variants.index.to_numpy()[rows],
        np.zeros(len(rows), bool),
        haploid,
    )


@derived
def _candidates(study: Study) -> Genotypes:
    return _read_as_stored(study, study.cohort.chosen, study.cohort.candidates)


def _genotype_inputs(study: Study) -> tuple[object, ...]:
    cohort = study.cohort
    return (
        cohort.fingerprint,
        study.settings.chr_set,
        cohort.chosen,
        cohort.variants.index.to_numpy()[cohort.candidates],
        np.flatnonzero(cohort.background),
        cohort.like_plink,
    )


@stage("Sample QC", tasks=shard_count, reads=_genotype_inputs)
def samples(study: Study, shard: int) -> Result:
    genotypes = _candidates(study)
    span = shard_rows(study, len(genotypes), shard)
    rows, n = genotypes.read(span), genotypes.n_samples
    result = {"missing": packed.count_missing_by_sample(rows, n)}
    if not study.cohort.like_plink and not genotypes.sex.all():
        result["x_heterozygotes"] = count_x_heterozygotes(rows[genotypes.male_haploid[span]], genotypes.sex)
    return result


@derived
def kept_samples(study: Study) -> Array:
    missing = sum(study.load(samples, shard)["missing"] for shard in range(shard_count(study)))
    kept = study.cohort.chosen.copy()
    kept[kept] = missing <= (study.settings.mind + _SLACK) * len(study.cohort.candidates)
    if kept.sum() < 2:
        raise InputError(
            f"--mind {study.settings.mind:g} leaves {kept.sum()} samples; check the calls or raise it."
        )
    log.info(
        "%s samples pass QC; --mind removed %s.",
        f"{kept.sum():,}",
        f"{(study.cohort.chosen & ~kept).sum():,}",
    )
    return kept


@derived
def founders(study: Study) -> Array:
    """Among the kept samples, those that give allele frequencies and LD for pruning, as in PLINK."""
    mask = study.cohort.fileset.samples.founder[kept_samples(study)]
    if mask.sum() >= LEAST_FOUNDERS:
        return mask
    log.info("There are only %d founders, so frequencies and pruning use all samples.", mask.sum())
    return np.ones_like(mask)


def allele_frequency(rows: Array, counts: Array, males: Array, haploid: Array) -> Array:
    """Of the counted allele, where a male has one copy of a haploid variant."""
    weighted = counts.astype(float)
    if haploid.any():
        weighted[haploid] -= packed.count_codes(rows[haploid], males) / 2
    with np.errstate(invalid="ignore"):
        return weighted @ packed.DOSAGE / (2 * packed.called(weighted))


@derived
def _on_y(study: Study) -> Array:
    return (study.cohort.variants["KIND"] == "Y").to_numpy()[study.cohort.candidates]


@derived
def _kept_candidates(study: Study) -> Genotypes:
    genotypes, chosen = _candidates(study), study.cohort.chosen
    sexes = genotypes.sexes.copy()
    if genotypes.male_haploid.any() and not study.cohort.like_plink and not genotypes.sex.all():
        counts = sum(study.load(samples, shard)["x_heterozygotes"] for shard in range(shard_count(study)))
        sexes[chosen] = infer_sex(genotypes.sex, np.asarray(counts))
        log.info("Unknown sex was inferred from X for %d samples.", (sexes != genotypes.sexes).sum())
    return replace(genotypes, kept=kept_samples(study), sexes=sexes)


@stage(
    "Variant QC",
    samples,
    tasks=shard_count,
    reads=lambda study: (study.settings.mind, bool(study.settings.hwe)),
)
def variants(study: Study, shard: int) -> Result:
    genotypes, founder = _kept_candidates(study), founders(study)
    span = shard_rows(study, len(genotypes), shard)
    rows, haploid, male = genotypes.read(span), genotypes.male_haploid[span], genotypes.sex == MALE
    counts = packed.count_codes(rows, np.ones_like(founder))
    of_founders = counts.copy() if founder.all() else packed.count_codes(rows, founder)
    frequency = allele_frequency(rows, of_founders, founder & male, haploid)
    if (on_y := _on_y(study)[span]).any():
        of_males = packed.count_codes(rows[on_y], founder & (genotypes.sex != FEMALE))
        frequency[on_y] = packed.mean_dosage(of_males) / 2
    result = {"counts": counts, "frequency": frequency, "swapped": _ref_is_minor(rows, counts, len(founder))}
    if study.settings.hwe:
        of_founders[haploid] = packed.count_codes(rows[haploid], founder & ~male)
        result["hwe"] = exact_p_values(of_founders)
    return result


def _ref_is_minor(rows: Array, counts: Array, n_samples: int) -> Array:
    """Always counting the minor allele makes every result independent of which allele is ALT."""
    swapped = counts[:, packed.TWO] > counts[:, packed.ZERO]
    for row in np.flatnonzero(counts[:, packed.TWO] == counts[:, packed.ZERO]):
        codes = packed.unpack(rows[row], n_samples)
        swapped[row] = codes[np.isin(codes, (packed.TWO, packed.ZERO)).argmax()] == packed.TWO
    return swapped


def variant_filters(study: Study) -> tuple[object, ...]:
    return study.settings.maf, study.settings.geno, study.settings.hwe


@dataclass(frozen=True)
class Passed:
    """The variants that pass QC, in genome order. Later stages index variants by their place here."""

    status: Array  # of every variant in the cohort
    rows: Array  # in the cohort's variant table
    table: pd.DataFrame
    genotypes: Genotypes  # counting the minor allele
    counts: Array
    means: Array
    founder_maf: Array

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def in_scope(self) -> Array:
        """False for the cohort's background variants."""
        return self.status[self.rows] == Status.pruned

    def chromosomes(self, codes: Array) -> list[slice]:
        starts, stops = (
            np.searchsorted(self.table["CODE"].to_numpy(), codes, side) for side in ("left", "right")
        )
        return [slice(start, stop) for start, stop in zip(starts, stops, strict=True) if start < stop]


@derived
def passed(study: Study) -> Passed:
    settings, cohort, stored = study.settings, study.cohort, study.gather(variants)
    counts, maf = stored["counts"], np.nan_to_num(0.5 - np.abs(stored["frequency"] - 0.5))
    constant = ~packed.varies(counts)
    reasons = {
        Status.geno: counts[:, packed.MISSING] > (settings.geno + _SLACK) * counts.sum(axis=1),
        Status.monomorphic: constant & (not cohort.like_plink),
        Status.hwe: stored.get("hwe", np.ones(len(counts))) < (settings.hwe or 0),
        Status.maf: maf < settings.maf - _SLACK,
    }
    status = cohort.status.copy()
    status[cohort.candidates] = np.select(list(reasons.values()), list(reasons), Status.pruned)
    good = status[cohort.candidates] == Status.pruned
    status[cohort.background] = Status.excluded
    if not (status == Status.pruned).any():
        raise InputError(
            f"No variant passes QC ({describe_statuses(status)}); loosen --maf, --geno or --hwe."
        )
    log.info(
        "%s variants pass QC; left out: %s.",
        f"{(status == Status.pruned).sum():,}",
        describe_statuses(status),
    )
    rows, swapped = cohort.candidates[good], stored["swapped"][good]
    counts = np.where(
        swapped[:, None], counts[good][:, [packed.ZERO, packed.MISSING, packed.ONE, packed.TWO]], counts[good]
    )
    genotypes = replace(_kept_candidates(study).take(good), swapped=swapped)
    table = cohort.variants[["CODE", "POS", "KIND"]].iloc[rows]
    return Passed(status, rows, table, genotypes, counts, packed.mean_dosage(counts), (maf * ~constant)[good])
