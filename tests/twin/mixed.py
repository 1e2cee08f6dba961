"""The mixed model, with its matrices written out."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, special, stats

from twin import kinship, qc
from twin.regression import Trait


def is_measured(cohort):
    return cohort.pedigreed or cohort.calls.shape[1] <= 1000


def relationship(cohort):
    if is_measured(cohort):
        products = cohort.centred.T @ cohort.centred
        return products / products.diagonal().mean()
    family = kinship.join(cohort.kinship, largest=64)
    return np.eye(len(family)) + 2 * cohort.kinship * (family[:, None] == family)


@dataclass(frozen=True)
class Model:
    """Over the trait's samples."""

    eta: np.ndarray
    weights: np.ndarray
    h: float
    projection: np.ndarray  # P, the inverse covariance with the covariates taken out
    residuals: np.ndarray  # P times the working trait
    squares: float
    freedom: int
    calibration: float
    dispersion: float

    def information(self, x):
        return ((x @ self.projection) * x).sum(axis=-1)


class Fitter:
    def __init__(self, cohort, trait):
        self.binary = trait.binary
        self.design = cohort.basis[trait.known]
        self.x = qc.centred(cohort.calls[:, trait.known])
        self._most_h = 0.99 if is_measured(cohort) else 2
        own = relationship(cohort)[np.ix_(trait.known, trait.known)]
        self._use(own)
        self.family_share = 0
        families = cohort.families[trait.known]
        homes = families[:, None] == families
        if is_measured(cohort) and (homes.sum(axis=1) > 1).mean() >= 0.1:
            y = trait.as_modelled().values[trait.known]
            best = self._deviances(self.design, y).min()
            for share in (0.35, 0.7):
                self._use((1 - share) * own + share * homes)
                if (deviance := self._deviances(self.design, y).min()) >= best - 2:
                    break
                best, self.family_share = deviance, share
            self._use((1 - self.family_share) * own + self.family_share * homes)

    def _use(self, matrix):
        self._unrelated = np.array_equal(matrix, np.eye(len(matrix)))
        values, self._vectors = (matrix.diagonal(), matrix) if self._unrelated else np.linalg.eigh(matrix)
        self._values = values.clip(0)
        self._matrix = matrix if self._unrelated else self._vectors * self._values @ self._vectors.T
        self._grid = (np.arange(200) + 0.5) / 200 * self._most_h

    def _variances(self, h):
        return np.maximum(1 + h * (self._values - 1), 0.01)

    def _deviances(self, design, pearson):
        """Of the restricted likelihood, along the grid."""
        rotated, deviances = self._vectors.T @ np.c_[design, pearson], []
        for variances in map(self._variances, self._grid):
            white = rotated / np.sqrt(variances)[:, None]
            squares = np.linalg.lstsq(white[:, :-1], white[:, -1], rcond=None)[1][0]
            determinants = np.log(variances).sum() + np.linalg.slogdet(white[:, :-1].T @ white[:, :-1])[1]
            deviances.append(determinants + (len(design) - design.shape[1]) * np.log(squares))
        return np.array(deviances)

    def _mean_h(self, design, pearson):
        return special.softmax(-self._deviances(design, pearson) / 2) @ self._grid

    def fit(self, y, offset=None):
        trait, design = Trait(y, self.binary), self.design
        eta = np.zeros(len(y)) if offset is None else offset
        for _ in range(25):
            information = design.T * trait.variances(eta) @ design
            eta = eta + design @ np.linalg.solve(information, trait.residuals(eta) @ design)
        weights = trait.variances(eta)
        if offset is not None or not self._unrelated:
            weights = weights.clip(0.2 * weights.mean())
        roots = np.sqrt(weights)
        pearson = trait.residuals(eta) / roots
        h = 0 if self._unrelated else self._mean_h(design * roots[:, None], pearson)
        inverse = self._vectors if self._unrelated else self._vectors / self._variances(h) @ self._vectors.T
        inverse = inverse * np.outer(roots, roots)
        along = inverse @ design
        projection = inverse - along @ linalg.solve(design.T @ along, along.T, assume_a="pos")
        residuals = projection @ (pearson / roots)
        squares, freedom = residuals @ (pearson / roots), len(y) - design.shape[1]
        own = self._matrix / np.outer(roots, roots)
        where_genotypes_vary = residuals @ own @ residuals / (projection * own).sum()
        calibration = 1 if self._unrelated else max(where_genotypes_vary * freedom / squares, 1)
        dispersion = calibration * squares / (pearson @ pearson if self.binary else freedom)
        return Model(eta, weights, h, projection, residuals, squares, freedom, calibration, dispersion)


class Scan:
    """Each variant's score and z-score, on the trait as it is modelled. A collinear variant's z is NaN."""

    def __init__(self, cohort, trait):
        self.known = trait.known
        self.fitter = Fitter(cohort, trait)
        self.model = model = self.fitter.fit(trait.values[trait.known])
        x = self.fitter.x
        self.information = model.information(x)
        self.information[self.information <= 1e-4 * (x**2 @ model.weights)] = np.nan
        self.residuals, self.dispersion = model.residuals, model.dispersion
        if not trait.binary:
            modelled = trait.as_modelled().values[trait.known]
            self.residuals = model.projection @ modelled
            self.dispersion = model.calibration * self.residuals @ modelled / model.freedom
        self.scores = x @ self.residuals
        self.z = self.scores / np.sqrt(self.information * self.dispersion)

    def least_squares(self):
        """BETA, SE and P_MARGINAL of a quantitative trait."""
        model = self.model
        beta = self.fitter.x @ model.residuals / self.information
        se = np.sqrt(model.calibration * (model.squares / self.information - beta**2) / (model.freedom - 1))
        return beta, se, 2 * stats.t.sf(np.abs(beta / se), model.freedom - 1)
