"""Clusters of people who are genetically alike beyond what the covariates and any PCs explain.

A cluster cut from noise is a function of the markers, so an environment shared within it would be a
polygenic signal, not a confounder. A cluster is therefore kept only if held-out markers confirm it.
"""

from functools import partial

import numpy as np

from contra_cli.arrays import Array, OrderedMap, random_stream, spread_evenly
from contra_cli.genotypes.calls import DOSAGE, ONE, TWO, ZERO
from contra_cli.genotypes.repeated import RepeatedProducts
from contra_cli.gwas.cohort.design import Design, Projections
from contra_cli.gwas.cohort.variant_qc import Passed

NO_CLUSTER = -1

# Chosen. With these three fixed, the cost is linear in samples:
_CLUSTER_COUNTS = (16, 256)  # at most, at the coarse scale and at the fine one
_ROUNDS = 12
_MOST_MARKERS = 20_000
# Chosen:
_LEAST_MEAN_SIZE = 8
_LEAST_MARKERS = 100
_MOVING_SHARE = 0.7  # of the people in a round; if all moved, two relatives would swap places for ever
_HELD_OUT_SHARE = 0.25  # the end of the genome, so that little LD joins it to the rest
_LEAST_Z = 4  # of a cluster's kinship on the held-out markers,
_LEAST_CONFIRMED = 0.5  # which must also be this share of its kinship on the others
_CLUSTERS_A_PASS = 32


class _Relationships:
    """Products with the relationship matrix of some markers, after the design and with a zero diagonal."""

    def __init__(
        self,
        passed: Passed,
        design: Design,
        projections: Projections,
        markers: Array,
        ordered_map: OrderedMap,
    ) -> None:
        self.n_samples = passed.n_samples
        self._basis = design.basis
        genotypes = passed.genotypes.take(markers)
        self._means = passed.means[markers]
        self._products = RepeatedProducts(genotypes, self._means, ordered_map)
        self._weights = 1 / (projections.deviations[markers] ** 2 * len(markers))
        loadings = projections.loadings[markers]
        weighted = loadings * self._weights[:, None]
        self._diagonal = (loadings.T @ weighted @ self._basis * self._basis).sum(axis=0)
        for rows in genotypes.chunks():
            chunk = genotypes.read(rows)
            self._diagonal -= 2 * (chunk.combine(self._means[rows], weighted[rows]) * self._basis.T).sum(
                axis=1
            )
            for call in (ZERO, ONE, TWO):
                squares = (DOSAGE[call] - self._means[rows]) ** 2 * self._weights[rows]
                self._diagonal += chunk.sum_by_sample(np.arange(len(DOSAGE)) == call, squares)

    def _after_design(self, columns: Array) -> Array:
        return columns - self._basis.T @ (self._basis @ columns)

    def times(self, columns: Array) -> Array:
        product = self._products.image(self._after_design(columns), self._weights)
        return self._after_design(product) - columns * self._diagonal[:, None]

    def nearest(self, labels: Array, clusters: Array) -> tuple[Array, Array]:
        """For each person, the one of these clusters whose other members are most alike, and its score."""
        members = labels[:, None] == clusters
        scores = self.times(members) / np.sqrt((members.sum(axis=0) - members).clip(1))
        return clusters[scores.argmax(axis=1)], scores.max(axis=1)

    def within(self, labels: Array, clusters: Array) -> Array:
        """For each of these clusters, the sum over its pairs of members."""
        members = labels[:, None] == clusters
        return (members * self.times(members)).sum(axis=0)

    def error_within(self, labels: Array, count: int) -> Array:
        """The standard error of `within`, among unrelated people and for independent markers."""
        return np.bincount(labels, self._diagonal, count) * np.sqrt(2 / len(self._means))


def find_clusters(
    passed: Passed,
    design: Design,
    projections: Projections,
    markers: Array,
    seed: int,
    ordered_map: OrderedMap,
) -> Array:
    """(2, samples): each person's coarse cluster and fine one, or NO_CLUSTER."""
    labels = np.full((len(_CLUSTER_COUNTS), passed.n_samples), NO_CLUSTER)
    markers = markers[np.isfinite(projections.deviations[markers])]
    if len(markers) < _LEAST_MARKERS or passed.n_samples < 2 * _LEAST_MEAN_SIZE:
        return labels
    markers = spread_evenly(markers, _MOST_MARKERS)
    fitted, held_out = (
        _Relationships(passed, design, projections, own, ordered_map)
        for own in np.split(markers, [int((1 - _HELD_OUT_SHARE) * len(markers))])
    )
    for scale, most in enumerate(_CLUSTER_COUNTS):
        count = min(most, passed.n_samples // _LEAST_MEAN_SIZE)
        found = _k_means(fitted, count, random_stream(seed, "clusters", scale), ordered_map)
        claimed, seen = (
            np.concatenate(list(ordered_map(partial(side.within, found), _passes(count))))
            for side in (fitted, held_out)
        )
        least = np.maximum(_LEAST_CONFIRMED * claimed, _LEAST_Z * held_out.error_within(found, count))
        labels[scale] = np.where((seen > least)[found], found, NO_CLUSTER)
    return labels


def _k_means(
    relationships: _Relationships, count: int, rng: np.random.Generator, ordered_map: OrderedMap
) -> Array:
    """Each cluster starts as one person."""
    n = relationships.n_samples
    labels = np.full(n, NO_CLUSTER)
    labels[rng.choice(n, count, replace=False)] = np.arange(count)
    for _ in range(_ROUNDS):
        passes = ordered_map(partial(relationships.nearest, labels), _passes(count))
        nearest, scores = map(np.array, zip(*passes, strict=True))
        moving = (labels == NO_CLUSTER) | (rng.random(n) < _MOVING_SHARE)
        labels = np.where(moving, nearest[scores.argmax(axis=0), np.arange(n)], labels)
    return labels


def _passes(count: int) -> list[Array]:
    return np.split(np.arange(count), range(_CLUSTERS_A_PASS, count, _CLUSTERS_A_PASS))
