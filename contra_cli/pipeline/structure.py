"""Stages that prune by LD and find the principal components."""

import logging
from functools import partial
from itertools import groupby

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
_READ_AHEAD = 1024


@stage(
    "LD pruning",
    qc.variants,
    tasks=qc.chromosome_group_count,
    reads=lambda study: (
        qc.variant_filters(study),
        study.settings.window_size,
        study.settings.step,
        study.settings.r2,
        np.flatnonzero(study.cohort.background) if study.settings.resolution == "snp" else None,
    ),
)
def prune(study: Study, group: int) -> Result:
    passed, settings = qc.passed(study), study.settings
    positions, kinds, kept = passed.positions, passed.table["KIND"].array, [np.zeros(0, bool)]
    priority = passed.founder_maf
    if settings.resolution == "snp":  # A variant that is to be tested never yields to one that is not.
        priority = np.where(passed.in_scope, priority, priority * 1e-6)
    chromosomes = passed.chromosomes(qc.chromosome_groups(study)[group])
    for kind, alike in groupby(chromosomes, lambda span: kinds[span.start]):
        spans = list(alike)
        reader = _PlaneReader(study, kind, spans[-1].stop)
        kept += [
            prune_chromosome(
                partial(reader.read, span.start),
                passed.genotypes.chunk_rows,
                positions[span],
                priority[span],
                settings.window_size,
                settings.step,
                settings.r2,
            )
            for span in spans
        ]
    return {"kept": np.concatenate(kept)}


class _PlaneReader:
    """Bit planes of one kind of chromosome, in rising order. It reads ahead, for short scaffolds."""

    def __init__(self, study: Study, kind: str, stop: int) -> None:
        self._genotypes, self._kind, self._stop = qc.passed(study).genotypes, kind, stop
        founder, sex = qc.founders(study), self._genotypes.sex
        # As in PLINK: on X, everyone but the males counts twice; Y leaves out females; MT is haploid.
        copies = {"X": [founder, founder & (sex != MALE)], "Y": [founder & (sex != FEMALE)]}
        self._masks, self._first, self._planes = copies.get(kind, [founder]), 0, np.empty(0, np.uint64)

    def read(self, offset: int, rows: slice) -> Array:
        start, stop = offset + rows.start, offset + rows.stop
        if stop > self._first + len(self._planes):
            calls = self._genotypes.read(slice(start, max(stop, min(start + _READ_AHEAD, self._stop))))
            if self._kind == "MT":
                packed.drop_heterozygotes(calls, np.arange(len(calls)), np.ones_like(self._masks[0]))
            planes = [
                bit_planes(calls if mask.all() else packed.hide_samples(calls, ~mask)) for mask in self._masks
            ]
            self._planes = planes[0] if len(planes) == 1 else np.concatenate(planes, axis=2)
            self._first = start
        return self._planes[start - self._first : stop - self._first]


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
    usable = ~qc.passed(study).sex_linked[rows]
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


@derived
def pc_count(study: Study) -> int:
    n_markers, n_samples = len(marker_rows(study)), qc.passed(study).genotypes.n_samples
    count = min(study.settings.pcs, n_markers // _MARKERS_PER_PC, n_samples // _SAMPLES_PER_PC)
    if count < study.settings.pcs:
        log.warning(
            "%d markers and %d samples allow only %d of the %d PCs; give your own with --covar.",
            *(n_markers, n_samples, count, study.settings.pcs),
        )
    return count


@stage("Principal components", prune, reads=lambda study: (study.settings.pcs,))
def pca(study: Study, _: int) -> Result:
    return top_components(study, pc_count(study))
