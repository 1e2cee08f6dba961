"""Stages that find related pairs, and the families that splits keep whole."""

import logging
from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genetics import kinship as king
from contra_cli.genetics import packed
from contra_cli.genetics.families import family_labels
from contra_cli.inputs.kinship import RelatedPairs
from contra_cli.outputs.store import Result
from contra_cli.pipeline import qc, structure
from contra_cli.pipeline.stage import Study, derived, stage
from contra_cli.transcript import report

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
        rows = np.flatnonzero(~qc.passed(study).sex_linked)
    return np.sort(rows[np.argsort(-qc.passed(study).means[rows], kind="stable")[: king.MOST_MARKERS]])


@derived
def _can_search(study: Study) -> bool:
    n_markers = len(kinship_rows(study))
    if n_markers < _LEAST_MARKERS and not study.cohort.kinship:
        log.warning(
            "%d markers are too few to find relatives; if there may be any, give --kinship.", n_markers
        )
    return n_markers >= _LEAST_MARKERS


@derived
def _supplied(study: Study) -> RelatedPairs:
    """The close pairs of --kinship, numbered among the kept samples."""
    if not (given := study.cohort.kinship):
        return RelatedPairs.none()
    kept = qc.kept_samples(study)
    close = given.where(kept[given.pairs].all(axis=1) & (given.kinship > king.THIRD_DEGREE))
    return close._replace(pairs=(np.cumsum(kept) - 1)[close.pairs])


@stage("Kinship markers", structure.prune, reads=lambda study: (study.cohort.kinship,), revision=2)
def markers(study: Study, _: int) -> Result:
    """Nothing, where there is to be no search."""
    if not _can_search(study):
        return {}
    if study.cohort.kinship and _inbreeding(study) > _INBRED:
        return {}  # KING needs heterozygotes. All markers will measure relatedness in any case.
    planes = king.sample_planes(qc.passed(study).genotypes.take(kinship_rows(study)), study.ordered_map)
    threshold = king.least_kinship(planes)
    if study.cohort.kinship:
        fid = study.cohort.fileset.samples.fid[qc.kept_samples(study)]
        if not king.omits_relatives(_supplied(study), planes, threshold, fid):
            return {}
    return {"planes": planes, "threshold": np.array(threshold)}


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
    return min(-(-n * n // (2 * _PAIRS_PER_TASK)), _MOST_TASKS)


@stage("Kinship", markers, tasks=_search_tasks)
def kinship(study: Study, task: int) -> Result:
    if not (space := _search_space(study)):
        return RelatedPairs.none()._asdict()
    planes, screen, threshold = space
    start, stop = (round(len(planes) * (edge / _search_tasks(study)) ** 0.5) for edge in (task, task + 1))
    return king.related_pairs(planes, screen, start, stop, threshold)._asdict()


@dataclass(frozen=True)
class Families:
    pairs: Array
    kinship: Array
    labels: Array
    pedigreed: bool  # So many are kin, or inbred, that the listed pairs miss much of the relatedness.


@derived
def families(study: Study) -> Families:
    n = int(qc.kept_samples(study).sum())
    pairs, estimates = found = (
        RelatedPairs(**study.gather(kinship)) if _can_search(study) else RelatedPairs.none()
    )
    if study.cohort.kinship:
        pairs, estimates = RelatedPairs.union([_supplied(study), found])
        if added := len(pairs) - len(_supplied(study).pairs):
            message = (
                f"--kinship leaves out relatives, so the genotypes were searched, and {added:,} pairs added. "
                "KING writes pairs within a family to .kin; give it beside .kin0 to spare the search."
            )
            report(log, message, warn=True)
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
