"""How relatives widen and tie the z-scores of null variants: quadratic forms in the relationship matrix."""

from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array, Columnar
from contra_cli.genotypes.chunk import Columns
from contra_cli.gwas.cohort.design import Design, Projections
from contra_cli.gwas.cohort.families import Families
from contra_cli.gwas.cohort.kinship import KinshipMarkers
from contra_cli.gwas.cohort.variant_qc import Passed
from contra_cli.observations import RelatedPairs


@dataclass(frozen=True, eq=False)
class Moments(Columnar):
    """Over null variants, for each split: the variances of its two z-scores, and their covariance."""

    train_variance: Array
    test_variance: Array
    covariance: Array


@dataclass(frozen=True, eq=False)
class Relationship:
    families: Families
    passed: Passed
    markers: KinshipMarkers
    design: Design
    projections: Projections

    def moments(self, train: Array, test: Array) -> Moments:
        """From residuals with a row for each split, which are zero outside their samples."""
        train, test = _unit_rows(train), _unit_rows(test)
        if self.families.pedigreed:
            return self._measured_on_markers(train, test)
        return moments_from_pairs(train, test, self.families.related)

    def _measured_on_markers(self, train: Array, test: Array) -> Moments:
        """For pedigrees, in which distant kin add up."""
        basis = self.design.basis
        columns = Columns(np.vstack([side - side @ basis.T @ basis for side in (train, test)]).T)
        genotypes = self.passed.genotypes.take(self.markers.rows)
        means = self.passed.means[self.markers.rows]
        scores = np.vstack(
            [genotypes.read(rows).centred_sums(columns, means[rows]) for rows in genotypes.chunks()]
        )
        scales = 1 / self.projections.deviations[self.markers.rows]
        z_train, z_test = np.split(scores * scales[:, None], 2, axis=1)
        return Moments(*np.stack([z_train**2, z_test**2, z_train * z_test], axis=2).mean(axis=0).T)


def _unit_rows(rows: Array) -> Array:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12)


def moments_from_pairs(train: Array, test: Array, related: RelatedPairs) -> Moments:
    """For residuals of unit length."""
    a, b = related.pairs.T

    def form(left: Array, right: Array) -> Array:
        return 2 * (left[:, a] * right[:, b] + left[:, b] * right[:, a]) @ related.kinship

    return Moments(1 + form(train, train), 1 + form(test, test), form(train, test))
