"""The relationship matrix of the random effect: block-diagonal, with one block if the cohort allows it."""

import threading
from collections import defaultdict, deque
from dataclasses import dataclass
from weakref import WeakValueDictionary

import numpy as np

from contra_cli.arrays import Array, OrderedMap, spread_evenly
from contra_cli.gwas.cohort.families import Families, family_labels
from contra_cli.gwas.cohort.kinship import LEAST_MARKERS, KinshipMarkers
from contra_cli.gwas.cohort.segments import is_one_sequence
from contra_cli.gwas.cohort.variant_qc import Passed
from contra_cli.gwas.joint.eigen import decompose

# Chosen:
MOST_ENTRIES = 2**25  # over all blocks, so one block holds up to 5,792 samples
_SMALL_COHORT = 1000  # samples; up to here, structure that PCs miss is cheap to model
_MOST_VARIANTS = 20_000
_VARIANTS_AT_ONCE = 2048
_LARGEST_FAMILY = 64
_REPLICATE_DISTANCE = 0.04  # squared, where two unrelated samples are at 2
_RECENT_SPECTRA = 3
_SPECTRA_AT_ONCE = 2  # Each needs the memory of three matrices while it is found.


@dataclass(frozen=True, eq=False)
class Groups:
    """Blocks of one size."""

    members: Array  # (groups, size)
    matrices: Array  # (groups, size, size)


@dataclass(frozen=True, eq=False)
class Kin:
    """Whoever is in no group is unrelated to everyone."""

    groups: list[Groups]
    measured: bool  # on the genotypes of every pair in a group, so that it holds their ancestry too
    families: Array  # a label for each sample


def relate_samples(
    passed: Passed, families: Families, markers: KinshipMarkers, ancestry: Array, ordered_map: OrderedMap
) -> Kin:
    n = passed.n_samples
    # On one chromosome, the matrix would be mostly the LD of the variants that are tested.
    lacks_markers = len(markers.rows) < LEAST_MARKERS or is_one_sequence(passed, markers.rows)
    if not families.pedigreed and (n > _SMALL_COHORT or lacks_markers):
        return Kin(_listed_families(families, n), measured=False, families=families.labels)
    largest = max(MOST_ENTRIES // n, _LARGEST_FAMILY)
    labels = family_labels(n, families.related, largest)
    groups = _divide(np.arange(n), labels, ancestry, largest)
    measured = _measured(passed, groups, ordered_map)
    return Kin(measured, measured=True, families=_with_replicates(families.labels, measured))


def _with_replicates(labels: Array, measured: list[Groups]) -> Array:
    """Each sample joins the family of its first replicate. The search for kin cannot see those of inbreds."""
    joined = labels.copy()
    for groups in measured:
        (members,), (matrix,) = groups.members, groups.matrices
        own = matrix.diagonal()
        is_replicate = 2 * matrix > own[:, None] + own - _REPLICATE_DISTANCE
        joined[members] = labels[members[is_replicate.argmax(axis=1)]]
    return joined


def _listed_families(families: Families, n_samples: int) -> list[Groups]:
    labels = family_labels(n_samples, families.related, _LARGEST_FAMILY)
    related = families.related.where(np.equal(*labels[families.related.pairs.T]))
    sizes = np.bincount(labels)[labels]
    by_family = np.argsort(labels, kind="stable")
    place = np.empty((2, n_samples), np.int64)
    found = []
    for size in np.unique(sizes[sizes > 1]):
        members = by_family[sizes[by_family] == size].reshape(-1, size)
        place[:, members] = np.indices(members.shape)
        own = related.where(sizes[related.pairs[:, 0]] == size)
        (group, _), (first, second) = place[:, own.pairs.T]
        matrices = np.tile(np.eye(size, dtype=np.float32), (len(members), 1, 1))
        matrices[group, first, second] = matrices[group, second, first] = 2 * own.kinship
        found.append(Groups(members, matrices))
    return found


def _divide(samples: Array, labels: Array, ancestry: Array, largest: int) -> list[Array]:
    """Halve along the widest axis of ancestry, and between families, until the groups are small enough."""
    if len(samples) <= largest:
        return [np.sort(samples)]
    axes = np.c_[ancestry[samples], np.zeros(len(samples))]
    _, family, sizes = np.unique(labels[samples], return_inverse=True, return_counts=True)
    order = np.argsort(np.bincount(family, axes[:, axes.var(axis=0).argmax()]) / sizes, kind="stable")
    cut = 1 + np.abs(sizes[order].cumsum()[:-1] - len(samples) / 2).argmin()
    in_first = np.isin(family, order[:cut])
    halves = samples[in_first], samples[~in_first]
    return [group for half in halves for group in _divide(half, labels, ancestry, largest)]


def _measured(passed: Passed, groups: list[Array], ordered_map: OrderedMap) -> list[Groups]:
    """Products of centred dosages, scaled to a mean diagonal of 1.

    The variants are not pruned: in a pedigree or an inbred panel, pruning leaves too few.
    """
    rows = spread_evenly(np.flatnonzero(~passed.sex_linked), _MOST_VARIANTS)
    at_once = min(_VARIANTS_AT_ONCE, MOST_ENTRIES // passed.n_samples)

    def products(own: Array) -> list[Array]:
        dosages = passed.genotypes.read(own).centred(passed.means[own])
        return [(part := dosages.take(members, axis=1)).T @ part for members in groups]

    totals = [np.zeros((len(members), len(members)), np.float32) for members in groups]
    batches = np.array_split(rows, -(-len(rows) // at_once))
    for start in range(0, len(batches), 2):  # A pool would hold the products of every batch at once.
        for parts in ordered_map(products, batches[start : start + 2]):
            for total, part in zip(totals, parts, strict=True):
                total += part
    scale = np.float32(sum(np.trace(total, dtype=float) for total in totals) / passed.n_samples)
    return [Groups(members[None], total[None] / scale) for members, total in zip(groups, totals, strict=True)]


class Spectrum:
    """The matrix's eigenvalues and eigenvectors among some samples. Each takes the place of a member."""

    def __init__(self, kin: Kin, samples: Array, family_share: float) -> None:
        """That share of the matrix gives way to one that is 1 within each family, for what a home shares."""
        self.measured = kin.measured
        self.is_whole = kin.measured and len(kin.groups) == 1
        self.values = np.ones(len(samples))
        self._groups = []
        for groups in kin.groups:
            present = samples[groups.members]
            counts = present.sum(axis=1)
            for size in np.unique(counts[counts > 1]):
                which = np.flatnonzero(counts == size)[:, None]
                places = np.nonzero(present[which[:, 0]])[1].reshape(-1, size)
                members = groups.members[which, places]
                matrices = groups.matrices[which[..., None], places[..., None], places[:, None]]
                if family_share:
                    labels = kin.families[members]
                    matrices *= 1 - family_share
                    matrices += np.float32(family_share) * (labels[..., None] == labels[:, None])
                values, vectors = decompose(matrices)
                self.values[members] = values.clip(0)
                self._groups.append(Groups(members, vectors))
        self._has_everyone = self.is_whole and samples.all()

    @property
    def is_identity(self) -> bool:
        return not self._groups

    def rotate(self, rows: Array, *, back: bool = False) -> Array:
        """To the eigenvectors' coordinates, along the last axis."""
        if self.is_identity:
            return rows
        if self._has_everyone:
            (vectors,) = self._groups[0].matrices
            return rows.astype(np.float32, copy=False).dot(vectors.T if back else vectors)
        rotated = np.array(rows, np.float32, ndmin=2)
        for groups in self._groups:
            vectors = groups.matrices.swapaxes(1, 2) if back else groups.matrices
            stacks = np.ascontiguousarray(rotated.take(groups.members, axis=1).swapaxes(0, 1))
            rotated[:, groups.members] = (stacks @ vectors).swapaxes(0, 1)
        return rotated.reshape(rows.shape)


class Spectra:
    """Traits with the same samples share a spectrum, while one of them holds it or it is among the latest."""

    def __init__(self, kin: Kin) -> None:
        self.kin = kin
        self._held: WeakValueDictionary[tuple[bytes, float], Spectrum] = WeakValueDictionary()
        self._latest: deque[Spectrum] = deque(maxlen=_RECENT_SPECTRA)
        self._locks: dict[tuple[bytes, float], threading.Lock] = defaultdict(threading.Lock)
        self._room = threading.Semaphore(_SPECTRA_AT_ONCE)

    def among(self, samples: Array, family_share: float = 0.0) -> Spectrum:
        key = np.packbits(samples).tobytes(), family_share
        with self._locks[key]:
            if (spectrum := self._held.get(key)) is None:
                with self._room:
                    spectrum = self._held[key] = Spectrum(self.kin, samples, family_share)
                self._latest.append(spectrum)
            return spectrum
