"""The ordinary covariate-adjusted scan of one variant at a time."""

import numpy as np
from scipy import special

from contra_cli.arrays import Array, whitened
from contra_cli.genetics.dosages import Dosages
from contra_cli.genetics.packed import centred_levels, mean_dosage, unpack, varies
from contra_cli.genetics.products import Columns
from contra_cli.inference.tails import SMALLEST_P, lower_tail
from contra_cli.models.genotype.glm import Family, fit_glm, weighted_gram

_TOLERATED_ERROR = 0.05  # relative, of a normal p-value or of a one-step effect


class Scan:
    """Least squares for a quantitative trait, and the score test for a binary one.

    Where few cases or a strong effect make the score test's approximations poor, the p-value is
    a saddlepoint and the effect is a full logistic fit.
    """

    def __init__(self, family: Family, design: Array, y: Array, included: Array) -> None:
        self._family, self._included = family, included
        self._design, self._y = design[:, included], y[included]
        self._coefficients = fit_glm(family, self._design, self._y, np.ones(len(self._y)))[0]
        self._mean, self._weights = family.moments(self._coefficients @ self._design)
        self._basis = whitened(self._design, weighted_gram(self._design, self._weights))
        residuals = self._y - self._mean
        self._residuals = residuals - self._weights * (self._basis @ residuals @ self._basis)
        columns = np.zeros((len(y), len(self._basis) + 3), np.float32)
        columns[included] = np.vstack(
            [self._basis * self._weights, self._residuals, self._weights, self._weights]
        ).T
        self._columns = Columns(columns, squared=1)

    def __call__(self, packed: Array, dosages: Dosages, counts: Array) -> dict[str, Array]:
        """`counts` are of the trait's samples. A variant that tells nothing new there gets NaN."""
        means = mean_dosage(counts)
        weighted, plain = self._columns.sums(dosages)
        centred = weighted[:, :-2] - means[:, None] * plain[:, :-2]
        loadings, score = centred[:, :-1], centred[:, -1]
        total = weighted[:, -1] - 2 * means * weighted[:, -2] + means**2 * plain[:, -2]
        information = total - (loadings**2).sum(axis=1)
        information[(information <= 1e-4 * total) | ~varies(counts)] = np.nan
        beta, se = score / information, 1 / np.sqrt(information)
        if self._family.binary:
            z = beta / se
            p = 2 * special.ndtr(-np.abs(z))
            self._refine(packed, counts, loadings, z, beta, se, p)
        else:
            freedom = len(self._y) - len(self._basis) - 1
            se *= np.sqrt((self._residuals @ self._residuals - beta * score).clip(1e-12) / freedom)
            z = beta / se
            p = 2 * special.stdtr(freedom, -np.abs(z))
        return {"beta": beta, "se": se, "p": p.clip(SMALLEST_P, 1), "z": z, "score": score}

    def _refine(
        self, packed: Array, counts: Array, loadings: Array, z: Array, beta: Array, se: Array, p: Array
    ) -> None:
        rows = np.flatnonzero(np.abs(z) > 2)
        levels, size = centred_levels(mean_dosage(counts[rows])), np.abs(z[rows])
        second, third, fourth = ((counts[rows] * levels**k).sum(axis=1) / len(self._y) for k in (2, 3, 4))
        cases = self._weights.sum()
        skew = np.abs(self._weights @ (1 - 2 * self._mean) * third) / (second * cases) ** 1.5
        kurtosis = np.abs(self._weights @ (1 - 6 * self._weights)) * fourth / (second * cases) ** 2
        poor_p = (skew * size**3) ** 2 / 72 + kurtosis * size**4 / 24 > _TOLERATED_ERROR
        poor_effect = (size > 3) & (skew * size / 2 + size**2 / cases > _TOLERATED_ERROR)
        outcomes = np.stack([1 - self._mean, self._mean])
        design = np.vstack([self._design, self._y]).astype(np.float32) if poor_effect.any() else self._design
        for k in np.flatnonzero(poor_p | poor_effect):
            row = rows[k]
            x = levels[k].take(unpack(packed[row], len(self._included))[self._included])
            if poor_p[k]:
                terms = (np.arange(2)[:, None] - self._mean) * (x - loadings[row] @ self._basis)
                p[row] = sum(lower_tail(side, outcomes, -size[k] / se[row]) for side in (terms, -terms))
            if poor_effect[k]:
                design[-1], y = x, self._y.astype(np.float32)
                start = np.append(self._coefficients, np.clip(beta[row], -2, 2))
                fitted, information = fit_glm(self._family, design, y, np.ones_like(y), start)
                beta[row], se[row] = fitted[-1], np.sqrt(np.linalg.inv(information)[-1, -1])
