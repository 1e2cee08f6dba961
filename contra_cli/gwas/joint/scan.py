"""One variant at a time, given the covariates and the random effect."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from contra_cli.arrays import Array
from contra_cli.genotypes.calls import centred_levels, mean_dosage, varies
from contra_cli.genotypes.chunk import Chunk
from contra_cli.gwas.cohort.variant_qc import Passed
from contra_cli.gwas.glm import fit_glm
from contra_cli.gwas.joint.information import Information
from contra_cli.gwas.joint.mixed import MixedModel, Regression
from contra_cli.inference.tails import SMALLEST_P, lower_tail

# Chosen:
_TOLERATED_ERROR = 0.05  # relative, of a normal p-value or of a one-step effect
_LEAST_Z_FOR_SADDLEPOINT = 2
_LEAST_Z_FOR_FULL_FIT = 3
_LARGEST_START = 2  # log odds
_LEAST_EXACT_Z = 3.0
_LEAST_EXACT_Z_IF_MEASURED = 1.5  # A matrix that holds ancestry scales variants less alike.


@dataclass(frozen=True, eq=False)
class Effects:
    """NaN for a variant that tells nothing new in the trait's samples."""

    # Of the trait as given:
    beta: Array
    se: Array
    p: Array
    # Of the trait as the models see it, and with any inflation left in:
    z: Array
    score: Array
    information: Array
    recessive_z: Array  # rough


class Scan:
    """Generalised least squares for a quantitative trait, and the score test for a binary one.

    Where few cases or a strong effect make the score test's approximations poor, the p-value is a
    saddlepoint, the effect is a full logistic fit, and the standard error is the one that joins the two.
    """

    def __init__(self, regression: Regression, values: Array, passed: Passed) -> None:
        self._binary = regression.family.binary
        self._unit = 1.0 if self._binary else float(np.nanmax(values) - np.nanmin(values))
        y = values if self._binary else (values - np.nanmean(values)) / self._unit  # to suit float32
        self._model = model = MixedModel(replace(regression, y=np.nan_to_num(y)))
        self._score_dispersion = model.dispersion
        residuals = [model.residuals]
        if not self._binary:
            residuals.append(model.residuals_of(regression.y))
            self._score_dispersion = model.calibration * float(residuals[1] @ regression.y) / model.freedom
        self.residuals = residuals[-1]
        self.inflation = 1.0  # of the variance, for structure that the relationship matrix lacks
        self._information = Information(model, np.array(residuals), passed)
        self.columns = self._information.columns
        least_z = _LEAST_EXACT_Z_IF_MEASURED if regression.spectrum.measured else _LEAST_EXACT_Z
        self._least_exact = least_z * np.sqrt(self._score_dispersion)

    def effects(
        self, chunk: Chunk, counts: Array, means: Array, sums: tuple[Array, Array] | None = None
    ) -> Effects:
        """`counts` and `means` are of the trait's samples, and `sums` are of `columns`."""
        model = self._model
        found = self._information.of(chunk, means, self._least_exact, sums)
        scores, information = found.values, found.information
        recessive_z = (found.recessive / np.sqrt(self._score_dispersion)).astype(np.float32)
        information[~varies(counts)] = np.nan
        beta = scores[:, 0] / information
        z = scores[:, -1] / np.sqrt(information * self._score_dispersion)
        if self._binary:
            se = np.sqrt(self.inflation * model.dispersion / information)
            p = 2 * special.ndtr(-np.abs(beta / se))
        else:
            left = (model.squares - beta * scores[:, 0]).clip(1e-12 * model.squares)
            se = np.sqrt(self.inflation * model.calibration * left / (model.freedom - 1) / information)
            p = 2 * special.stdtr(model.freedom - 1, -np.abs(beta / se))
        effects = Effects(beta * self._unit, se * self._unit, p, z, scores[:, -1], information, recessive_z)
        if self._binary:
            self._refine(effects, chunk, counts, means)
        effects.p.clip(SMALLEST_P, 1, out=effects.p)
        return effects

    def contrasts(self, columns: Array) -> tuple[Array, float]:
        """The z-scores of two columns, and their correlation."""
        return self._model.contrasts(columns, self.residuals / np.sqrt(self._score_dispersion))

    def _refine(self, effects: Effects, chunk: Chunk, counts: Array, means: Array) -> None:
        size = np.abs(effects.beta / effects.se)
        rows = np.flatnonzero(size > _LEAST_Z_FOR_SADDLEPOINT)
        means, size = means[rows], size[rows]
        poor_p, poor_effect = poor_approximations(self._model, counts[rows], size)
        for k in np.flatnonzero(poor_p | poor_effect):
            row = rows[k]
            x = chunk.take(rows[[k]]).centred(means[[k]])[0]
            if poor_p[k]:
                tails = saddlepoint_tails(self._model, x, size[k])
                effects.p[row] = sum(tails) if max(tails) > SMALLEST_P else SMALLEST_P  # Each has that floor.
            if poor_effect[k]:
                effects.beta[row] = self._full_fit(x, effects.beta[row])
            z = -special.ndtri(effects.p[row] / 2) if effects.p[row] > SMALLEST_P else size[k]
            effects.se[row] = abs(effects.beta[row]) / max(z, 1e-3)

    def _full_fit(self, x: Array, one_step: float) -> float:
        model, regression = self._model, self._model.regression
        start = np.clip(one_step, -_LARGEST_START, _LARGEST_START)
        if not model.is_independent:
            return model.with_covariate(x * regression.known, start).last_coefficient()
        y, included = regression.y.astype(np.float32), regression.known.astype(np.float32)
        design = np.vstack([regression.design, x])
        return fit_glm(regression.family, design, y, included, np.append(model.start, start))[0][-1]


def poor_approximations(model: MixedModel, counts: Array, size: Array) -> tuple[Array, Array]:
    """At z-scores of this size: for the p-value, by Edgeworth's series, and for the one-step effect."""
    levels, weights = centred_levels(mean_dosage(counts)), model.weights
    second, third, fourth = ((counts * levels**k).sum(axis=1) / counts.sum(axis=1) for k in (2, 3, 4))
    cases = weights.sum()
    skew = np.abs(weights @ (1 - 2 * model.mean) * third) / (second * cases) ** 1.5
    kurtosis = np.abs(weights @ (1 - 6 * weights)) * fourth / (second * cases) ** 2
    poor_p = (skew * size**3) ** 2 / 72 + kurtosis * size**4 / 24 > _TOLERATED_ERROR
    poor_effect = (size > _LEAST_Z_FOR_FULL_FIT) & (skew * size / 2 + size**2 / cases > _TOLERATED_ERROR)
    return poor_p, poor_effect


def saddlepoint_tails(model: MixedModel, x: Array, size: float) -> tuple[float, float]:
    """Below -size and above size, for a score with the shape that independent outcomes would give it."""
    known = model.regression.known
    mean, weights = model.mean[known], model.weights[known]
    coefficients = model.residuals_of(x)[known] / weights
    terms, chances = (np.arange(2)[:, None] - mean) * coefficients, np.stack([1 - mean, mean])
    observed = size * np.sqrt(coefficients**2 @ weights)
    return lower_tail(terms, chances, -observed), lower_tail(-terms, chances, -observed)
