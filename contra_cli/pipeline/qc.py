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
from contra_cli.genetics.ploidy import Ploidy, find_ploidy
from contra_cli.genetics.positions import working_positions
from contra_cli.inputs.text import listed
from contra_cli.outputs.store import Result
from contra_cli.pipeline.cohort import Status, describe_statuses
from contra_cli.pipeline.stage import Study, derived, stage
from contra_cli.transcript import report

log = logging.getLogger(__name__)

LEAST_FOUNDERS = 50
_SLACK = 1e-9  # A rate exactly at its threshold passes, whatever the rounding.
_MISSING_TIERS = (0.1, 0.25, 0.5, 1.0)  # of a variant's missing rate
_LEAST_SHARED = 0.05  # of the variants, to judge the samples by
_WORRYING_LOSS = 0.1  # of the samples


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


@derived
def _candidates(study: Study) -> Genotypes:
    """As stored: counting ALT, and with every heterozygous call."""
    cohort = study.cohort
    untouched = np.zeros(len(cohort.candidates), bool)
    places = cohort.variants.index.to_numpy()[cohort.candidates]
    return Genotypes(cohort.fileset, cohort.chosen, cohort.fileset.samples.sex, places, untouched, untouched)


def _of_kind(study: Study, *kinds: str) -> Array:
    return study.cohort.variants["KIND"].isin(kinds).to_numpy()[study.cohort.candidates]


def _genotype_inputs(study: Study) -> tuple[object, ...]:
    cohort = study.cohort
    return (
        cohort.fingerprint,
        study.settings.chr_set,
        cohort.chosen,
        cohort.variants.index.to_numpy()[cohort.candidates],
        cohort.like_plink,
    )


@stage("Sample QC", tasks=shard_count, reads=_genotype_inputs, revision=2)
def samples(study: Study, shard: int) -> Result:
    """Each sample's missing calls, apart for variants that few or many samples lack."""
    genotypes = _candidates(study)
    rows, n = genotypes.read(shard_rows(study, len(genotypes), shard)), genotypes.n_samples
    rates = packed.count_codes(rows, np.ones(n, bool))[:, packed.MISSING] / n
    tier = np.searchsorted(_MISSING_TIERS, rates)
    tiers, sizes = np.unique(tier, return_counts=True)
    missing = [packed.count_missing_by_sample(rows if len(tiers) == 1 else rows[tier == k], n) for k in tiers]
    return {"tiers": tiers, "sizes": sizes, "missing": np.array(missing, np.uint16)}


def _passing_mind(study: Study) -> Array:
    """As in PLINK, unless that loses many samples to variants which they all lack, as after a merge."""
    sizes, missing = np.zeros(len(_MISSING_TIERS)), np.zeros((len(_MISSING_TIERS), study.cohort.chosen.sum()))
    for shard in range(shard_count(study)):
        stored = study.load(samples, shard)
        sizes[stored["tiers"]] += stored["sizes"]
        missing[stored["tiers"]] += stored["missing"]
    sizes = sizes.cumsum()
    passing = missing.cumsum(axis=0) <= (study.settings.mind + _SLACK) * sizes[:, None]
    shared = int(np.argmax(sizes >= _LEAST_SHARED * sizes[-1]))
    saved = passing[shared] & ~passing[-1]
    if study.cohort.like_plink or saved.mean() <= _WORRYING_LOSS:
        return passing[-1]
    report(
        log,
        f"{saved.sum():,} samples lack variants that the others have, as after a merge of arrays. They are "
        f"kept: --mind judges by the {sizes[shared]:,.0f} best called variants, and --geno removes variants.",
        warn=True,
    )
    return passing[shared]


@derived
def kept_samples(study: Study) -> Array:
    kept = study.cohort.chosen.copy()
    kept[kept] = _passing_mind(study)
    if kept.sum() < 2:
        raise InputError(
            f"--mind {study.settings.mind:g} leaves {kept.sum()} samples; check the calls or raise it."
        )
    lost = (study.cohort.chosen & ~kept).sum()
    level = logging.WARNING if lost > _WORRYING_LOSS * study.cohort.chosen.sum() else logging.INFO
    log.log(level, "%s samples pass QC; --mind removed %s.", f"{kept.sum():,}", f"{lost:,}")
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
    return _of_kind(study, "Y")


@stage("Sex and ploidy", samples, reads=lambda study: (study.settings.mind,))
def sexes(study: Study, _: int) -> Result:
    genotypes = replace(_candidates(study), kept=kept_samples(study))
    if study.cohort.fileset.haploid:
        everything = np.ones(len(genotypes), bool)
        return Ploidy(np.full_like(genotypes.sex, MALE), everything, ~everything)._asdict()
    if study.cohort.like_plink:
        return Ploidy(genotypes.sex, _of_kind(study, "X", "Y"), _of_kind(study, "X", "Y"))._asdict()
    sequences = study.cohort.variants["CODE"].to_numpy()[study.cohort.candidates]
    return find_ploidy(genotypes, sequences, _of_kind(study, "X"), study.ordered_map)._asdict()


@derived
def ploidy(study: Study) -> Ploidy:
    found = Ploidy(**study.load(sexes))
    if found.sex_linked.any() and not study.cohort.like_plink:
        _report_ploidy(study, found)
    return found._replace(sex_linked=found.sex_linked | _of_kind(study, "XY"))


def _report_ploidy(study: Study, found: Ploidy) -> None:
    recorded = study.cohort.fileset.samples.sex[kept_samples(study)]
    named_x, names = _of_kind(study, "X"), study.cohort.variants["CHROM"].iloc[study.cohort.candidates]
    if not found.haploid.any():
        if males := (recorded == MALE).sum():
            report(log, f"X is diploid in all {males:,} recorded males, and is tested as such.", warn=True)
        return
    if (unnamed := found.haploid & ~named_x).any():
        report(log, f"One sex has one copy of {listed(list(names[unnamed].unique()))}: treated as X is.")
    if diploid := (found.sex_linked & ~found.haploid).sum():
        report(log, f"{diploid:,} variants on a sex chromosome are pseudoautosomal, and tested as diploid.")
    judged = (recorded != 0) & (found.sex != 0)
    disagreeing = (judged & (recorded != found.sex)).sum()
    if not (found.haploid & named_x).any():  # Either sex may be the one with one copy.
        disagreeing = min(disagreeing, judged.sum() - disagreeing)
    message = (
        f"Sex follows the calls. They contradict the recorded sex of {disagreeing:,} samples, give that of "
        f"{((recorded == 0) & (found.sex != 0)).sum():,} more, and leave {(found.sex == 0).sum():,} unknown."
    )
    report(log, message, warn=bool(disagreeing or ((recorded != 0) & (found.sex == 0)).any()))


@derived
def _kept_candidates(study: Study) -> Genotypes:
    kept, sexes = kept_samples(study), study.cohort.fileset.samples.sex.copy()
    sexes[kept] = ploidy(study).sex
    return replace(_candidates(study), kept=kept, sexes=sexes, male_haploid=ploidy(study).haploid)


@stage("Variant QC", sexes, tasks=shard_count, reads=lambda study: (bool(study.settings.hwe),))
def variants(study: Study, shard: int) -> Result:
    genotypes, founder = _kept_candidates(study), founders(study)
    span = shard_rows(study, len(genotypes), shard)
    haploid, male = genotypes.male_haploid[span], genotypes.sex == MALE
    rows = genotypes.read(span)
    counts = packed.count_codes(rows, np.ones_like(founder))
    varies = packed.varies(counts)
    if study.cohort.like_plink and haploid.any():
        # PLINK's filters count a haploid's heterozygous call as half of each allele.
        rows = replace(genotypes, male_haploid=np.zeros(len(genotypes), bool)).read(span)
        counts = packed.count_codes(rows, np.ones_like(founder))
    of_founders = counts.copy() if founder.all() else packed.count_codes(rows, founder)
    frequency = allele_frequency(rows, of_founders, founder & male, haploid)
    if (on_y := _on_y(study)[span]).any():
        of_males = packed.count_codes(rows[on_y], founder & (genotypes.sex != FEMALE))
        frequency[on_y] = packed.mean_dosage(of_males) / 2
    result = {
        "counts": counts,
        "frequency": frequency,
        "varies": varies,
        "swapped": _ref_is_minor(rows, counts, len(founder)),
    }
    if study.settings.hwe:
        of_males = np.zeros_like(counts)
        of_males[haploid] = packed.count_codes(rows[haploid], founder & male)
        of_founders[haploid] = packed.count_codes(rows[haploid], founder & (genotypes.sex == FEMALE))
        result["hwe"] = np.where(_is_haploid_in_all(study)[span], 1, exact_p_values(of_founders, of_males))
    return result


@derived
def _is_haploid_in_all(study: Study) -> Array:
    return _of_kind(study, "Y", "MT")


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
    sex_linked: Array
    positions: Array  # spaced out where the file's say nothing of distance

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
    constant = ~stored["varies"]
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
    positions = table["POS"].to_numpy()
    return Passed(
        status=status,
        rows=rows,
        table=table,
        genotypes=genotypes,
        counts=counts,
        means=packed.mean_dosage(counts),
        founder_maf=(maf * ~constant)[good],
        sex_linked=ploidy(study).sex_linked[good],
        positions=positions if cohort.like_plink else working_positions(table["CODE"].to_numpy(), positions),
    )
