"""Groups of relatives, by union-find on related pairs."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array
from contra_cli.gwas.cohort.kinship import KinshipMarkers, SuppliedKinship
from contra_cli.gwas.cohort.variant_qc import Passed
from contra_cli.jit import kernel
from contra_cli.observations import RelatedPairs
from contra_cli.transcript import report
from contra_cli.wording import counted

log = logging.getLogger(__name__)

# Chosen:
_LARGEST_FAMILY_SHARE = 0.02  # A larger family is cut at its weakest links, to keep splits balanced.
_PEDIGREE_SIZE = 12  # people in a family
_PEDIGREE_SHARE = 0.1  # of the cohort in such families


@dataclass(frozen=True, eq=False)
class Families:
    related: RelatedPairs
    labels: Array
    pedigreed: bool  # So many are kin, or inbred, that the listed pairs miss much of the relatedness.


def join_families(
    passed: Passed, found: Sequence[RelatedPairs], supplied: SuppliedKinship | None, markers: KinshipMarkers
) -> Families:
    related = RelatedPairs.joined(found)
    if supplied:
        related = RelatedPairs.joined([supplied.pairs, related]).distinct()
        if added := len(related) - len(supplied.pairs):
            report(
                log,
                "--kinship leaves out relatives, so the genotypes were searched, and "
                f"{counted(added, 'pair')} added. KING writes pairs within a family to .kin; "
                "give it beside .kin0 to spare the search.",
                warn=True,
            )
    n = passed.n_samples
    sizes = np.bincount(family_labels(n, related, largest=n))
    in_large_families = sizes[sizes >= _PEDIGREE_SIZE].sum()
    pedigreed = len(markers.rows) > 0 and bool(in_large_families > _PEDIGREE_SHARE * n or markers.inbred)
    note = " The cohort is a pedigree, so all markers measure its relatedness." if pedigreed else ""
    pairs = counted(len(related), "related pair joins", "related pairs join")
    log.info("%s", f"{pairs} {sizes[sizes > 1].sum():,} people; all are kept.{note}")
    return Families(
        related, family_labels(n, related, largest=max(2, int(_LARGEST_FAMILY_SHARE * n))), pedigreed
    )


def family_labels(n_samples: int, related: RelatedPairs, largest: int) -> Array:
    """Label groups of relatives, joining the closest pairs first, up to `largest` people a group."""
    labels = np.arange(n_samples)
    if len(related):
        closest_first = related.pairs[np.argsort(-related.kinship, kind="stable")]
        _join(np.ascontiguousarray(closest_first, np.int64), largest, labels)
    return np.unique(labels, return_inverse=True)[1]


@kernel
def _join(pairs: Array, largest: int, parents: Array) -> None:
    sizes = np.ones(len(parents), np.int64)
    for k in range(len(pairs)):
        a, b = _root(parents, pairs[k, 0]), _root(parents, pairs[k, 1])
        if a != b and sizes[a] + sizes[b] <= largest:
            parents[max(a, b)] = min(a, b)
            sizes[min(a, b)] += sizes[max(a, b)]
    for person in range(len(parents)):
        parents[person] = _root(parents, person)


@kernel
def _root(parents: Array, person: int) -> int:
    while parents[person] != person:
        parents[person] = parents[parents[person]]
        person = parents[person]
    return person
