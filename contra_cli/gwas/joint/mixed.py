"""A trait's covariates and random effect, and the scores and information of variants given them.

Pearson residuals have the correlation I + h (K - I), for the relationship matrix K. For a quantitative trait
that is the linear mixed model, and for a binary one an estimating equation around a logistic mean.
"""

from dataclasses import dataclass, replace

import numpy as np

from contra_cli.arrays import Array, runs, whitened
from contra_cli.genotypes.chunk import Chunk, Columns
from contra_cli.gwas.glm import RIDGE, Family, fit_glm, weighted_gram
from contra_cli.gwas.joint.random_effect import Spectrum

# Chosen:
_MOST_MEASURED_H = 0.99
_MOST_LISTED_H = 2.0  # A shared home can make distant relatives more alike than their genes could.
_LEAST_VARIANCE = 0.01  # along an eigenvector
_LEAST_WEIGHT = 0.2  # of the mean. One surprising case would otherwise outweigh all of its kin.
_H_GRID = 12
_NEGLIGIBLE_DEVIANCE = 12
_ZOOMS = 3
_COLLINEAR = 1e-4  # the share of a variant's sum of squares that the covariates leave
_VALUES_AT_ONCE = 2**19
_FEWEST_AT_ONCE = 8  # variants


@dataclass(frozen=True, eq=False)
class Regression:
    """What a mixed model is fitted to. Arrays cover the whole cohort, and are 0 outside `known`."""

    family: Family
    y: Array
    known: Array
    design: Array  # a row for each covariate
    spectrum: Spectrum


@dataclass(frozen=True, eq=False)
class Scores:
    values: Array  # (variants, sets of residuals)
    information: Array  # NaN where the covariates leave none
    recessive: Array  # the homozygotes' last score over a rough root of its information


class MixedModel:
    """Sparse `effects` are a fixed part of the predictor. `h` is estimated, unless it is given."""

    def __init__(
        self,
        regression: Regression,
        effects: Array | None = None,
        start: Array | None = None,
        h: float | None = None,
    ) -> None:
        self.regression = regression
        family, spectrum, known = regression.family, regression.spectrum, regression.known
        design = regression.design.astype(float)
        offset = 0.0 if effects is None else effects
        self.start = fit_glm(family, design, regression.y, known.astype(float), start, offset=offset)[0]
        self.eta = offset + self.start @ design
        self.mean, variance = family.moments(self.eta)
        if effects is not None or not spectrum.is_identity:
            variance = variance.clip(_LEAST_WEIGHT * variance[known].mean())
        self.weights = known * variance
        pearson = known * (regression.y - self.mean) / np.sqrt(variance)
        self._plain_basis = whitened(design, weighted_gram(design, self.weights))
        self._root = np.sqrt(self.weights).astype(np.float32)

        rows = spectrum.rotate(np.vstack([design * self._root, pearson]))
        self.freedom = int(known.sum()) - len(self._plain_basis)
        self.h, self.deviance = _fit_h(rows, spectrum, self.freedom) if h is None else (h, np.nan)
        self._scales = (_variances(spectrum.values, self.h) ** -0.5).astype(np.float32)
        self._covariates = rows[:-1] * self._scales.astype(float)
        self._basis = whitened(self._covariates, self._covariates.dot(self._covariates.T)).astype(np.float32)
        self._white = rows[-1] * self._scales.astype(float)
        white = self._white - self._basis @ self._white @ self._basis
        self.squares = float(white @ white)
        self.residuals = self._unwhiten(white)  # A variant's score is its product with these.
        self.calibration = self._calibration(white)
        self.dispersion = (
            self.calibration * self.squares / (pearson @ pearson if family.binary else self.freedom)
        )

    def _calibration(self, white: Array) -> float:
        """How much more the residuals vary where genotypes do than overall, if they do.

        The fit of h mostly makes that 1. It cannot where duplicates share their trait exactly.
        """
        if self.is_independent:
            return 1.0
        reach = self.regression.known * self.regression.spectrum.values * self._scales**2
        freedoms = 1 - (self._basis**2).sum(axis=0)
        ratio = (reach @ white**2) / (reach @ freedoms) * self.freedom / self.squares
        return max(float(ratio), 1.0)

    @property
    def is_independent(self) -> bool:
        return self.h == 0

    def whiten(self, rows: Array) -> Array:
        """Changes to the predictor, in coordinates where errors are independent and covariates taken out."""
        white = self._rotated(rows)
        return white - white.dot(self._basis.T).dot(self._basis)

    def gram(self, rows: Array) -> Array:
        """The cross-products of `whiten`'s rows."""
        white = self._rotated(rows)
        loadings = white.dot(self._basis.T).astype(float)
        return white.dot(white.T) - loadings.dot(loadings.T)

    def _rotated(self, rows: Array) -> Array:
        spectrum = self.regression.spectrum
        white = spectrum.rotate(rows * self._root)
        return white if spectrum.is_identity else np.multiply(white, self._scales, out=white)

    def _unwhiten(self, white: Array) -> Array:
        return self.regression.spectrum.rotate(white * self._scales, back=True) * self._root

    def residuals_of(self, change: Array) -> Array:
        """What a change to the predictor takes from the residuals."""
        return self._unwhiten(self.whiten(change))

    def contrasts(self, columns: Array, residuals: Array) -> tuple[Array, float]:
        """The z-scores of two columns against residuals of unit dispersion, and their correlation."""
        white = self.whiten(columns)
        lengths = np.linalg.norm(white, axis=1).clip(1e-12)
        return columns @ residuals / lengths, float(white[0] @ white[1] / lengths.prod())

    def last_coefficient(self) -> float:
        """The fit for independent samples, and one step from it that allows for kin."""
        gram = self._covariates.dot(self._covariates.T) + RIDGE * np.eye(len(self.start))
        return float((self.start + np.linalg.solve(gram, self._covariates @ self._white))[-1])

    def less_covariates(self, column: Array) -> Array:
        """As if the samples were unrelated."""
        return column - self._plain_basis @ (column * self.weights) @ self._plain_basis

    def columns(self, residuals: Array) -> Columns:
        """For `plain_moments`, which will give a score for each row of `residuals`."""
        rows = [self._plain_basis * self.weights, residuals, self.weights, residuals[-1], self.weights]
        return Columns(np.vstack(rows).T.astype(np.float32), squared=2)

    def plain_moments(self, sums: tuple[Array, Array], means: Array) -> Scores:
        """From the sums of `columns`, with the information that there would be without kin."""
        weighted, plain = sums
        centred = weighted[:, :-3] - means[:, None] * plain[:, :-3]
        loadings, scores = np.split(centred, [len(self._plain_basis)], axis=1)
        total = weighted[:, -1] - 2 * means * weighted[:, -3] + means**2 * plain[:, -3]
        information = total - (loadings**2).sum(axis=1)
        # (x² - x) / 2 marks the homozygotes.
        score, weight = ((weighted[:, -2:] - weighted[:, -4:-2]) / 2).T
        return Scores(
            scores,
            information=np.where(information > _COLLINEAR * total, information, np.nan),
            recessive=score / np.sqrt((weight * (1 - weight / self.weights.sum())).clip(self.weights.max())),
        )

    def information(self, chunk: Chunk, means: Array) -> Array:
        """Exactly, at a cost that grows with the size of the groups of kin."""
        information = np.empty(len(chunk))
        for span in runs(len(chunk), max(_VALUES_AT_ONCE // chunk.n_samples, _FEWEST_AT_ONCE)):
            white = self._rotated(chunk.take(np.arange(span.start, span.stop)).centred(means[span]))
            loadings = white.dot(self._basis.T)
            information[span] = np.einsum("ij,ij->i", white, white) - np.einsum(
                "ij,ij->i", loadings, loadings
            )
        return information

    def with_covariate(self, column: Array, start: float) -> MixedModel:
        regression = replace(self.regression, design=np.vstack([self.regression.design, column]))
        return MixedModel(regression, start=np.append(self.start, start), h=self.h)


def _variances(eigenvalues: Array, h: float) -> Array:
    return np.maximum(1 + h * (eigenvalues - 1), _LEAST_VARIANCE)


def _fit_h(rows: Array, spectrum: Spectrum, freedom: int) -> tuple[float, float]:
    """The mean of its restricted likelihood, and the least deviance.

    In a small panel the maximum is often at 0 by chance, which would let all structure through.
    `rows` are the rotated covariates and, last, the residuals.
    """
    if spectrum.is_identity:
        return 0.0, np.nan
    related = spectrum.values != 1
    others = rows[:, ~related].astype(float)
    rows, values = rows[:, related].astype(float), spectrum.values[related]
    fixed = others.dot(others.T) + RIDGE * np.eye(len(rows))

    def deviance(h: float) -> float:
        variances = _variances(values, h)
        logs = 2 * np.log(np.linalg.cholesky(fixed + weighted_gram(rows, 1 / variances)).diagonal())
        return float(np.log(variances).sum() + logs[:-1].sum() + freedom * logs[-1])

    low, high = 0.0, _MOST_MEASURED_H if spectrum.measured else _MOST_LISTED_H
    for _ in range(_ZOOMS):
        edges = np.linspace(low, high, _H_GRID + 1)
        grid = (edges[:-1] + edges[1:]) / 2
        deviances = np.array([deviance(h) for h in grid])
        excess = deviances - deviances.min()
        first, last = np.flatnonzero(excess < _NEGLIGIBLE_DEVIANCE)[[0, -1]]
        if last - first >= _H_GRID // 3:
            break
        low, high = edges[max(first - 1, 0)], edges[min(last + 2, _H_GRID)]
    return float(np.average(grid, weights=np.exp(-excess / 2))), float(deviances.min())
