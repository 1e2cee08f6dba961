"""Stages that find related pairs, and the families that splits keep whole."""

import logging
from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genetics import kinship as king
from contra_cli.genetics import packed
from contra_cli.genetics.families import family_labels
from contra_cli.outputs.store import Result
from contra_cli.pipeline import qc, structure
from contra_cli.pipeline.stage import Study, derived, stage

log = logging.getLogger(__name__)

_LEAST_MARKERS = 200
_PAIRS_PER_TASK = 10**7
_MOST_TASKS = 400
_LARGEST_FAMILY_SHARE = 0.02  # A larger family is cut at its weakest links, to keep splits balanced.
_PEDIGREE_SIZE, _PEDIGREE_SHARE = 12, 0.1
_INBRED = 0.25


@derived
def kinship_rows(study: Study) -> Array:
    """The most informative of the pruned markers, or of all autosomal variants if those are too few."""
    rows = structure.marker_rows(study)
    if len(rows) < _LEAST_MARKERS:
        rows = np.flatnonzero(qc.passed(study).table["KIND"] == "autosome")
    return np.sort(rows[np.argsort(-qc.passed(study).means[rows], kind="stable")[: king.MOST_MARKERS]])


@stage("Kinship markers", structure.prune, reads=lambda study: (study.cohort.kinship is None,))
def markers(study: Study, _: int) -> Result:
    if study.cohort.kinship:
        return {}
    if len(rows := kinship_rows(study)) < _LEAST_MARKERS:
        log.warning(
            "%d markers are too few to find relatives; if there may be any, give --kinship.", len(rows)
        )
        return {}
    planes = king.sample_planes(qc.passed(study).genotypes.take(rows), study.ordered_map)
    return {"planes": planes, "threshold": np.array(king.least_kinship(planes))}


@derived
def _search_space(study: Study) -> tuple[Array, Array, float] | None:
    stored = study.load(markers)
    return (
        (stored["planes"], king.screen_planes(stored["planes"]), float(stored["threshold"]))
        if stored
        else None
    )


def _search_tasks(study: Study) -> int:
    n = int(study.cohort.chosen.sum())
    return 1 if study.cohort.kinship else min(-(-n * n // (2 * _PAIRS_PER_TASK)), _MOST_TASKS)


@stage("Kinship", markers, tasks=_search_tasks)
def kinship(study: Study, task: int) -> Result:
    if not (space := _search_space(study)):
        return {"pairs": np.zeros((0, 2), np.int64), "kinship": np.zeros(0, np.float32)}
    planes, screen, threshold = space
    start, stop = (round(len(planes) * (edge / _search_tasks(study)) ** 0.5) for edge in (task, task + 1))
    pairs, estimates = king.related_pairs(planes, screen, start, stop, threshold)
    return {"pairs": pairs, "kinship": estimates}


@dataclass(frozen=True)
class Families:
    pairs: Array
    kinship: Array
    labels: Array
    pedigreed: bool  # So many are kin, or inbred, that the listed pairs miss much of the relatedness.


@derived
def families(study: Study) -> Families:
    kept = qc.kept_samples(study)
    n = int(kept.sum())
    if study.cohort.kinship:
        first, second, estimates = study.cohort.kinship
        listed = kept[first] & kept[second] & (estimates > king.THIRD_DEGREE)
        pairs, estimates = (np.cumsum(kept) - 1)[np.c_[first, second][listed]], estimates[listed]
    else:
        found = study.gather(kinship)
        pairs, estimates = found["pairs"], found["kinship"]
    sizes = np.bincount(family_labels(n, pairs, estimates, n))
    pedigreed = sizes[sizes >= _PEDIGREE_SIZE].sum() > _PEDIGREE_SHARE * n or _inbreeding(study) > _INBRED
    labels = family_labels(n, pairs, estimates, max(2, int(_LARGEST_FAMILY_SHARE * n)))
    pedigreed = bool(pedigreed) and len(kinship_rows(study)) > 0
    note = " The cohort is a pedigree, so all markers measure its relatedness." if pedigreed else ""
    log.info(
        "%s related pairs join %s people; all are kept.%s",
        f"{len(pairs):,}",
        f"{sizes[sizes > 1].sum():,}",
        note,
    )
    return Families(pairs, estimates, labels, pedigreed)


def _inbreeding(study: Study) -> float:
    rows, passed = kinship_rows(study), qc.passed(study)
    expected = packed.called(passed.counts[rows]) @ (passed.means[rows] * (1 - passed.means[rows] / 2))
    return float(1 - passed.counts[rows, packed.ONE].sum() / expected) if len(rows) else 0.0
