"""The ordinary covariate-adjusted scan of one variant at a time."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from contra_cli.arrays import Array, whitened
from contra_cli.genotypes.calls import centred_levels, mean_dosage, varies
from contra_cli.genotypes.chunk import Chunk, Columns
from contra_cli.gwas.glm import Family, fit_glm, weighted_gram
from contra_cli.inference.tails import SMALLEST_P, lower_tail

# Chosen:
_COLLINEAR = 1e-4  # the share of a variant's sum of squares that the covariates leave
_TOLERATED_ERROR = 0.05  # relative, of a normal p-value or of a one-step effect
_LEAST_Z_FOR_SADDLEPOINT = 2
_LEAST_Z_FOR_FULL_FIT = 3
_LARGEST_START = 2  # log odds


@dataclass(frozen=True, eq=False)
class Effects:
    """NaN for a variant that tells nothing new in the trait's samples."""

    beta: Array
    se: Array
    p: Array
    z: Array
    score: Array


class Scan:
    """Least squares for a quantitative trait, and the score test for a binary one.

    Where few cases or a strong effect make the score test's approximations poor, the p-value is
    a saddlepoint and the effect is a full logistic fit.
    """

    def __init__(self, family: Family, design: Array, y: Array, included: Array) -> None:
        self._family = family
        self._included = included
        self._design = design[:, included]
        self._y = y[included]
        self._coefficients = fit_glm(family, self._design, self._y, np.ones(len(self._y)))[0]
        self._mean, self._weights = family.moments(self._coefficients @ self._design)
        self._basis = whitened(self._design, weighted_gram(self._design, self._weights))
        residuals = self._y - self._mean
        self._residuals = residuals - self._weights * (self._basis @ residuals @ self._basis)
        rows = np.vstack([self._basis * self._weights, self._residuals, self._weights, self._weights])
        columns = np.zeros((len(y), len(rows)), np.float32)
        columns[included] = rows.T
        self._columns = Columns(columns, squared=1)

    def effects(self, chunk: Chunk, counts: Array) -> Effects:
        """`counts` are of the trait's samples."""
        means = mean_dosage(counts)
        weighted, plain = chunk.sums(self._columns)
        centred = weighted[:, :-2] - means[:, None] * plain[:, :-2]
        loadings, score = centred[:, :-1], centred[:, -1]
        total = weighted[:, -1] - 2 * means * weighted[:, -2] + means**2 * plain[:, -2]
        information = total - (loadings**2).sum(axis=1)
        information[(information <= _COLLINEAR * total) | ~varies(counts)] = np.nan
        beta = score / information
        se = 1 / np.sqrt(information)
        if self._family.binary:
            z = beta / se
            effects = Effects(beta, se, 2 * special.ndtr(-np.abs(z)), z, score)
            self._refine(effects, chunk, counts, loadings)
        else:
            freedom = len(self._y) - len(self._basis) - 1
            se *= np.sqrt((self._residuals @ self._residuals - beta * score).clip(1e-12) / freedom)
            z = beta / se
            effects = Effects(beta, se, 2 * special.stdtr(freedom, -np.abs(z)), z, score)
        effects.p.clip(SMALLEST_P, 1, out=effects.p)
        return effects

    def _refine(self, effects: Effects, chunk: Chunk, counts: Array, loadings: Array) -> None:
        rows = np.flatnonzero(np.abs(effects.z) > _LEAST_Z_FOR_SADDLEPOINT)
        levels = centred_levels(mean_dosage(counts[rows]))
        size = np.abs(effects.z[rows])
        poor_p, poor_effect = self._poor_approximations(counts[rows], levels, size)
        outcomes = np.stack([1 - self._mean, self._mean])
        design = np.vstack([self._design, self._y]).astype(np.float32) if poor_effect.any() else self._design
        for k in np.flatnonzero(poor_p | poor_effect):
            row = rows[k]
            x = levels[k].take(chunk.calls(row)[self._included])
            if poor_p[k]:
                terms = (np.arange(2)[:, None] - self._mean) * (x - loadings[row] @ self._basis)
                effects.p[row] = sum(
                    lower_tail(side, outcomes, -size[k] / effects.se[row]) for side in (terms, -terms)
                )
            if poor_effect[k]:
                design[-1] = x
                y = self._y.astype(np.float32)
                start = np.append(
                    self._coefficients, np.clip(effects.beta[row], -_LARGEST_START, _LARGEST_START)
                )
                fitted, information = fit_glm(self._family, design, y, np.ones_like(y), start)
                effects.beta[row] = fitted[-1]
                effects.se[row] = np.sqrt(np.linalg.inv(information)[-1, -1])

    def _poor_approximations(self, counts: Array, levels: Array, size: Array) -> tuple[Array, Array]:
        """For the p-value, by the next terms of Edgeworth's series, and for the one-step effect."""
        second, third, fourth = ((counts * levels**k).sum(axis=1) / len(self._y) for k in (2, 3, 4))
        cases = self._weights.sum()
        skew = np.abs(self._weights @ (1 - 2 * self._mean) * third) / (second * cases) ** 1.5
        kurtosis = np.abs(self._weights @ (1 - 6 * self._weights)) * fourth / (second * cases) ** 2
        poor_p = (skew * size**3) ** 2 / 72 + kurtosis * size**4 / 24 > _TOLERATED_ERROR
        poor_effect = (size > _LEAST_Z_FOR_FULL_FIT) & (skew * size / 2 + size**2 / cases > _TOLERATED_ERROR)
        return poor_p, poor_effect
