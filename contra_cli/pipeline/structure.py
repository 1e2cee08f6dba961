"""Stages that prune by LD and find the principal components."""

import logging

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genetics import packed
from contra_cli.genetics.genotypes import FEMALE, MALE, Genotypes
from contra_cli.genetics.ld import bit_planes
from contra_cli.genetics.pca import in_long_range_ld, principal_components
from contra_cli.genetics.prune import prune_chromosome
from contra_cli.outputs.store import Result
from contra_cli.pipeline import qc
from contra_cli.pipeline.stage import Study, derived, stage

log = logging.getLogger(__name__)

MOST_PC_MARKERS = 200_000
_MARKERS_PER_PC = 50  # With fewer, a PC is mostly a few variants and would explain them away.
_SAMPLES_PER_PC = 10


@stage(
    "LD pruning",
    qc.variants,
    tasks=qc.chromosome_group_count,
    reads=lambda study: (
        qc.variant_filters(study),
        study.settings.window_size,
        study.settings.step,
        study.settings.r2,
    ),
)
def prune(study: Study, group: int) -> Result:
    kept = [
        _prune_chromosome(study, span)
        for span in qc.passed(study).chromosomes(qc.chromosome_groups(study)[group])
    ]
    return {"kept": np.concatenate([np.zeros(0, bool), *kept])}


def _prune_chromosome(study: Study, span: slice) -> Array:
    passed, settings, founder = qc.passed(study), study.settings, qc.founders(study)
    genotypes, kind = passed.genotypes.take(span), passed.table["KIND"].iloc[span.start]
    # As in PLINK: on X, everyone but the males counts twice; Y leaves out females; MT is haploid.
    copies = {"X": [founder, founder & (genotypes.sex != MALE)], "Y": [founder & (genotypes.sex != FEMALE)]}

    def read_planes(rows: slice) -> Array:
        calls = genotypes.read(rows)
        if kind == "MT":
            packed.drop_heterozygotes(calls, np.arange(len(calls)), np.ones_like(founder))
        masks = copies.get(kind, [founder])
        planes = [bit_planes(calls if mask.all() else packed.hide_samples(calls, ~mask)) for mask in masks]
        return planes[0] if len(planes) == 1 else np.concatenate(planes, axis=2)

    positions, maf = passed.table["POS"].to_numpy()[span], passed.founder_maf[span]
    return prune_chromosome(
        read_planes, genotypes.chunk_rows, positions, maf, settings.window_size, settings.step, settings.r2
    )


@derived
def pruned_in(study: Study) -> Array:
    kept = np.flatnonzero(study.gather(prune)["kept"])
    log.info("LD pruning keeps %s variants.", f"{len(kept):,}")
    return kept


def evenly(rows: Array, most: int) -> Array:
    return rows[np.arange(most) * len(rows) // most] if len(rows) > most else rows


@derived
def marker_rows(study: Study) -> Array:
    """Pruned autosomal variants outside long-range LD, for PCs and kinship."""
    rows = pruned_in(study)
    table = qc.passed(study).table.iloc[rows]
    usable = (table["KIND"] == "autosome").to_numpy()
    if study.cohort.fileset.human:
        usable = usable & ~in_long_range_ld(table["CODE"].to_numpy(), table["POS"].to_numpy())
    return evenly(rows[usable], MOST_PC_MARKERS)


def top_components(study: Study, count: int) -> Result:
    rows, passed = marker_rows(study), qc.passed(study)
    genotypes: Genotypes = passed.genotypes.take(rows)
    if not count:
        return {"values": np.zeros(0), "vectors": np.zeros((genotypes.n_samples, 0))}
    values, vectors = principal_components(genotypes, passed.means[rows], count, study.ordered_map)
    return {"values": values, "vectors": vectors}


@stage("Principal components", prune, reads=lambda study: (study.settings.pcs,))
def pca(study: Study, _: int) -> Result:
    n_markers, n_samples = len(marker_rows(study)), qc.passed(study).genotypes.n_samples
    count = min(study.settings.pcs, n_markers // _MARKERS_PER_PC, n_samples // _SAMPLES_PER_PC)
    if count < study.settings.pcs:
        log.warning(
            "%d markers and %d samples allow only %d of the %d PCs; give your own with --covar.",
            *(n_markers, n_samples, count, study.settings.pcs),
        )
    return top_components(study, count)
