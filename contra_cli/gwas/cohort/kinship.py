"""The search for related pairs, and the check of a supplied list."""

import logging
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from contra_cli.arrays import MAD_TO_DEVIATION, Array, OrderedMap, random_stream
from contra_cli.genotypes.calls import ONE, called
from contra_cli.genotypes.king import MOST_MARKERS, King, sample_planes
from contra_cli.gwas.cohort.candidates import Candidates
from contra_cli.gwas.cohort.sample_qc import KeptSamples
from contra_cli.gwas.cohort.segments import is_one_region
from contra_cli.gwas.cohort.variant_qc import Passed
from contra_cli.gwas.parts import Part
from contra_cli.observations import RelatedPairs
from contra_cli.transcript import report

log = logging.getLogger(__name__)

THIRD_DEGREE = 2**-4.5  # Cited: the lower bound for first cousins in Manichaikul et al. (2010).
_SPOT_CHECKED = 1000  # Derived: so many samples meet omissions that touch one in 200 with a chance of 99%.
# Chosen:
LEAST_MARKERS = 200
_NOISE_PAIRS = 1000
_FALSE_RELATIVES = 0.02  # expected for each sample
_LEAST_NOISE = 0.5  # over the square root of the markers
_CLEARLY_RELATED = 1.3  # times the threshold; nearer to it, two estimates may fall on either side
_BIAS_OVER_DOUBT = 3  # at most, since doubt is only the least error that dosages can have
_INBRED = 0.25  # the markers' inbreeding coefficient

_PAIRS_PER_TASK = 10**7
_MOST_TASKS = 400


@dataclass(frozen=True, eq=False)
class SuppliedKinship:
    pairs: RelatedPairs
    family_ids: Array


@dataclass(frozen=True, eq=False)
class KinshipMarkers:
    rows: Array  # among the passed variants
    inbred: bool


@dataclass(frozen=True, eq=False)
class SearchSpace:
    planes: Array
    threshold: float


@dataclass(frozen=True, eq=False)
class Search:
    king: King
    threshold: float


def among_kept(supplied: SuppliedKinship | None, kept: KeptSamples) -> SuppliedKinship | None:
    """The close pairs, numbered among the kept samples."""
    if supplied is None:
        return None
    given = supplied.pairs
    close = given.where(kept.mask[given.pairs].all(axis=1) & (given.kinship > THIRD_DEGREE))
    numbers = np.cumsum(kept.mask) - 1
    return SuppliedKinship(RelatedPairs(numbers[close.pairs], close.kinship), supplied.family_ids[kept.mask])


def choose_kinship_markers(passed: Passed, markers: Array) -> KinshipMarkers:
    """The most informative of the pruned markers, or of all autosomal variants if those are too few.

    One region has none: people who share its haplotypes would pass for kin, and its homozygotes for inbred.
    """
    if is_one_region(passed, markers):
        return KinshipMarkers(markers[:0], inbred=False)
    rows = markers if len(markers) >= LEAST_MARKERS else np.flatnonzero(~passed.sex_linked)
    rows = np.sort(rows[np.argsort(-passed.means[rows], kind="stable")[:MOST_MARKERS]])
    counts, means = passed.counts[rows], passed.means[rows]
    expected = called(counts) @ (means * (1 - means / 2))
    return KinshipMarkers(rows, inbred=bool(counts[:, ONE].sum() < (1 - _INBRED) * expected))


def prepare_search(
    passed: Passed, markers: KinshipMarkers, supplied: SuppliedKinship | None, ordered_map: OrderedMap
) -> SearchSpace | None:
    """None where there is to be no search."""
    if len(markers.rows) < LEAST_MARKERS:
        if not supplied:
            message = "The markers are too few, or too close together, to find relatives"
            report(log, f"{message}; if there may be any, give --kinship.", warn=True)
        return None
    if supplied and markers.inbred:  # KING needs heterozygotes, and all markers will measure relatedness.
        return None
    planes = sample_planes(passed.genotypes.take(markers.rows), ordered_map)
    king = King(planes)
    threshold = _least_kinship(king, most_bias=_BIAS_OVER_DOUBT * float(passed.doubt[markers.rows].mean()))
    if supplied and not _omits_relatives(supplied, king, _CLEARLY_RELATED * threshold):
        return None
    return SearchSpace(planes, threshold)


def _least_kinship(king: King, most_bias: float) -> float:
    """Third degree, or more where the markers are so few that noise would pass for it.

    Rounding doubtful dosages gives too many heterozygotes, which raises every pair's estimate.
    """
    samples = random_stream(0, "kinship").integers(len(king), size=(2, _NOISE_PAIRS)).ravel()
    pairs = np.arange(len(samples)).reshape(2, -1).T
    first, second = (half.kinship(pairs) for half in king.of_samples(samples).halves())
    noise = MAD_TO_DEVIATION * float(np.median(np.abs(first - second))) / 2
    noise = max(noise, _LEAST_NOISE / np.sqrt(king.n_markers))
    bias = float(np.clip(np.median(first + second) / 2, 0, most_bias))
    return bias + max(THIRD_DEGREE, NormalDist().inv_cdf(1 - _FALSE_RELATIVES / len(king)) * noise)


def _omits_relatives(supplied: SuppliedKinship, king: King, least: float) -> bool:
    """Compares some samples with everyone, and each with the next of its family, in linear time."""
    n = len(king)
    order = random_stream(0, "spot check").permutation(n)
    spotted = order[king.of_samples(order).related_pairs(max(n - _SPOT_CHECKED, 0), n, least).pairs]
    family = np.unique(supplied.family_ids.astype(str), return_inverse=True)[1]
    by_family = order[np.argsort(family[order], kind="stable")]
    neighbours = np.c_[by_family[:-1], by_family[1:]][np.diff(family[by_family]) == 0]
    pairs = np.sort(np.r_[spotted, neighbours[king.kinship(neighbours) > least]], axis=1)
    return not np.isin(RelatedPairs(pairs, np.ones(len(pairs))).keys(), supplied.pairs.keys()).all()


def open_search(space: SearchSpace | None) -> Search | None:
    return Search(King(space.planes), space.threshold) if space else None


def count_search_tasks(candidates: Candidates) -> int:
    n = candidates.genotypes.n_samples
    return min(-(-n * n // (2 * _PAIRS_PER_TASK)), _MOST_TASKS)


def find_relatives(part: Part, search: Search | None) -> RelatedPairs:
    if search is None:
        return RelatedPairs.none()
    # Each sample is compared with those before it, so equal shares end at square roots.
    start = round(len(search.king) * (part.number / part.total) ** 0.5)
    stop = round(len(search.king) * ((part.number + 1) / part.total) ** 0.5)
    return search.king.related_pairs(start, stop, search.threshold)
