"""The default conditional of a continuous feature: a fitted centre and spread, and borrowed residuals."""

from typing import Self

import numpy as np

from contra_cli.arrays import Array, random_stream
from contra_cli.inference.protocols import Law
from contra_cli.models.tabular.conditional import (
    FRESH_DRAWS,
    TableConditional,
    law_of_draws,
    normal_log_density,
)
from contra_cli.models.tabular.dataset import normal_scores
from contra_cli.models.tabular.predictors import ridge_index, select_predictors

_DONOR_SHARE = 0.05  # of the samples, on each side
_LEAST_SPREAD = 0.1  # as a share of the mean spread


class ResidualConditional(TableConditional):
    """A draw takes the residual of a sample with a similar centre, so skew and ties need no model.

    It never sees the response, so it is fitted on every sample.
    """

    def prepare(self) -> None:
        self.train = np.arange(len(self.column))
        scales = np.column_stack(
            [self.features.encode(self.feature, self.column), normal_scores(self.column)]
        )
        indices = ridge_index(self.features, self.feature, scales, self.seed)
        fits = [(scale, self._select(scale, indices)) for scale in scales.T]
        self.scaled, self.predictors = max(fits, key=lambda fit: _projection(*fit).var() / fit[0].var())
        self.levels, first = np.unique(self.column, return_index=True)
        self.scaled_levels = self.scaled[first]

        centres = _projection(self.scaled, self.predictors)
        sizes = np.abs(self.scaled - centres) + 1e-12
        spreads = _projection(sizes, self._select(sizes, np.column_stack([centres, centres**2])))
        self.spreads = spreads.clip(_LEAST_SPREAD * sizes.mean())

    def fit(self, rows: Array) -> Self:
        self.centres = (
            self.predictors @ np.linalg.lstsq(self.predictors[rows], self.scaled[rows], rcond=None)[0]
        )
        self.residuals = (self.scaled - self.centres) / self.spreads
        return self

    def law(self, samples: Array) -> Law:
        rng, n = random_stream(self.seed, int(samples[0])), len(self.column)
        order = np.lexsort((rng.random(n), self.centres.round(9)))  # Ties must not follow the file's order.
        reach = min(max(FRESH_DRAWS // 2, int(_DONOR_SHARE * n)), n - 1)
        position = np.argsort(order)[samples]
        donors = rng.integers(
            (position - reach).clip(0), (position + reach).clip(max=n - 1), (FRESH_DRAWS, len(samples))
        )
        donors += donors >= position  # Never the sample itself.
        draws = self.centres[samples] + self.spreads[samples] * self.residuals[order[donors]]
        nearest = np.searchsorted((self.scaled_levels[1:] + self.scaled_levels[:-1]) / 2, draws)
        return law_of_draws(self.column[samples], self.levels[nearest])

    def log_likelihoods(self, samples: Array, values: Array) -> Array:
        """Borrowed residuals have no density, so a normal one stands in."""
        scaled = np.interp(values, self.levels, self.scaled_levels)
        standard = (scaled - self.centres[samples]) / self.spreads[samples]
        return normal_log_density(standard, self.residuals.std() or 1.0)

    def _select(self, target: Array, extra: Array) -> Array:
        return select_predictors(self.features, self.feature, target[:, None], extra)


def _projection(target: Array, predictors: Array) -> Array:
    return predictors @ (predictors.T @ target) / len(target)
