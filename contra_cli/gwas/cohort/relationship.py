"""How relatives widen and tie the z-scores of null variants: quadratic forms in the relationship matrix."""

from dataclasses import dataclass, field

import numpy as np

from contra_cli.arrays import Array, Columnar, OrderedMap, spread_evenly
from contra_cli.gwas.cohort.design import Design, Projections
from contra_cli.gwas.cohort.families import Families
from contra_cli.gwas.cohort.inflation import MarkerScores, ordinary_markers
from contra_cli.gwas.cohort.kinship import LEAST_MARKERS, KinshipMarkers
from contra_cli.gwas.cohort.segments import is_one_sequence
from contra_cli.gwas.cohort.variant_qc import Passed
from contra_cli.observations import RelatedPairs

# Chosen:
_MEASURING_MARKERS = 4096  # They give a variance to about 0.02.
_MATERIAL = 0.05  # excess variance; less is within the noise of measuring it, and is not corrected
_BEYOND_SIGNALS = 0.3  # In a small genome, a few strong loci can add nearly this much within the bound.
_TIGHT_BOUND = 0.1  # A looser bound on confounding often falls short of it.
_MATERIAL_IN_TRAINING = 0.1  # Each split is measured alone there, and only power is at stake.


@dataclass(frozen=True, eq=False)
class Moments(Columnar):
    """Over null variants, for each split: the variances of its two z-scores, and their covariance."""

    train_variance: Array
    test_variance: Array
    covariance: Array

    @property
    def need_correcting(self) -> bool:
        return bool((np.maximum(self.train_variance, self.test_variance) > 1).any() or self.covariance.any())


@dataclass(frozen=True, eq=False)
class Relationship:
    families: Families
    passed: Passed
    markers: KinshipMarkers
    design: Design
    projections: Projections
    ordered_map: OrderedMap
    _kept: dict[int | None, MarkerScores] = field(default_factory=dict)

    def train_variance(self, residuals: Array) -> Array:
        """Each split's comes from its own row alone, since the other rows hold its test samples' traits."""
        train = _unit_rows(residuals)
        if self.families.pedigreed:
            return np.mean(self._scores().z_scores(train) ** 2, axis=0)
        return np.add(*self._variance_parts(train, _MATERIAL_IN_TRAINING))

    def _variance_parts(self, train: Array, least: float) -> tuple[Array, Array]:
        """What the listed pairs give, and what the markers add if that is over the least."""
        listed = moments_from_pairs(train, train, self.families.related).train_variance
        if len(self.markers.rows) < LEAST_MARKERS:
            return listed, np.zeros_like(listed)
        z = self._scores(_MEASURING_MARKERS).z_scores(train)
        excess = np.mean(z**2, axis=0, where=ordinary_markers(z)) - listed
        if (material := excess > least).any():
            excess[material] = np.minimum(excess[material], self._scores().most_confounding(train[material]))
        return listed, excess * (excess > least)

    def unlisted_inflation(self, residuals: Array) -> float:
        """The factor by which structure that no listed pair stands for widens null z-scores' variance."""
        listed, excess = self._variance_parts(_unit_rows(residuals[None]), _BEYOND_SIGNALS)
        factor = 1 + float((excess / listed)[0])
        return factor if factor > 1 + _BEYOND_SIGNALS else 1.0

    def most_inflation(self, residuals: Array) -> float:
        """The largest such factor that confounding could give, where the markers are enough to bound it."""
        rows = self.markers.rows
        if self.families.pedigreed or len(rows) < LEAST_MARKERS or is_one_sequence(self.passed, rows):
            return np.inf
        most = float(self._scores().most_confounding(_unit_rows(residuals[None]))[0])
        if most > _TIGHT_BOUND:
            return np.inf
        return 1 + most if most > _MATERIAL else 1.0

    def moments(self, train: Array, test: Array) -> Moments:
        """From residuals with a row for each split, which are zero outside their samples."""
        whole = _unit_rows(train + test)
        train, test = _unit_rows(train), _unit_rows(test)
        if self.families.pedigreed:  # Distant kin add up, so the listed pairs are no guide.
            z_train, z_test = np.split(self._scores().z_scores(np.vstack([train, test])), 2, axis=1)
            return Moments(*np.mean([z_train**2, z_test**2, z_train * z_test], axis=1))
        listed = moments_from_pairs(train, test, self.families.related)
        if len(self.markers.rows) < LEAST_MARKERS:
            return listed
        known = np.array([listed.train_variance, listed.test_variance, listed.covariance])
        return Moments(*(known + self._unlisted(train, test, whole, known)[:, None]))

    def _unlisted(self, train: Array, test: Array, whole: Array, known: Array) -> Array:
        """What markers add to the three known moments, pooled over the splits to lessen its noise."""
        z = self._scores(_MEASURING_MARKERS).z_scores(np.vstack([train, test]))
        z_train, z_test = np.split(z, 2, axis=1)
        a, b = (whole * train).sum(axis=1), (whole * test).sum(axis=1)  # whole = a × train + b × test
        ordinary = ordinary_markers(a * z_train + b * z_test)
        excess = np.mean([z_train**2, z_test**2, z_train * z_test], axis=1, where=ordinary) - known
        overall = float((excess * [a**2, b**2, 2 * a * b]).sum(axis=0).mean())
        if overall > _MATERIAL:
            confounding = min(overall, float(self._scores().most_confounding(whole).mean()))
            if confounding > _MATERIAL:
                return excess.mean(axis=1).clip(0) * confounding / overall
        return np.zeros(3)

    def _scores(self, most: int | None = None) -> MarkerScores:
        if most not in self._kept:
            rows = spread_evenly(self.markers.rows, most or len(self.markers.rows))
            self._kept[most] = MarkerScores(
                self.passed, rows, self.design, self.projections, self.ordered_map
            )
        return self._kept[most]


def _unit_rows(rows: Array) -> Array:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12)


def moments_from_pairs(train: Array, test: Array, related: RelatedPairs) -> Moments:
    """For residuals of unit length."""
    a, b = related.pairs.T

    def form(left: Array, right: Array) -> Array:
        return 2 * (left[:, a] * right[:, b] + left[:, b] * right[:, a]) @ related.kinship

    return Moments(1 + form(train, train), 1 + form(test, test), form(train, test))
