"""The default conditional of a continuous feature: a fitted centre and spread, and borrowed residuals."""

from typing import Self

import numpy as np

from contra_cli.arrays import Array, random_stream
from contra_cli.inference.protocols import Law
from contra_cli.inference.ranks import normal_scores
from contra_cli.tabular.conditionals.conditional import (
    FRESH_DRAWS,
    TableConditional,
    law_of_draws,
    normal_log_density,
)
from contra_cli.tabular.conditionals.predictors import PredictorSearch
from contra_cli.tabular.conditionals.ridge import ridge_index

# Chosen; checked on the tables of benchmarks/tables.py.
_DONOR_SHARE = 0.05  # of the samples, on each side
_LEAST_SPREAD = 0.1  # as a share of the mean spread


class ResidualConditional(TableConditional):
    """A draw takes the residual of a sample with a similar centre, so skew and ties need no model.

    It never sees a test sample's response, so it is fitted on every sample.
    """

    def prepare(self) -> None:
        self.train = np.arange(len(self.column))
        scales = np.column_stack(
            [self.features.encode(self.feature, self.column), normal_scores(self.column)]
        )
        indices = ridge_index(self.features, self.feature, scales, self.seed)
        searches = [self._search(scale, indices) for scale in scales.T]
        for search in searches:
            search.add_products()
        best = np.argmin([search.fit.variances for search in searches])
        searches[best].finish(self.hint())
        self.scaled = scales[:, best]
        self.predictors = searches[best].predictors
        self.levels, first = np.unique(self.column, return_index=True)
        self.scaled_levels = self.scaled[first]

        centres = _projection(self.scaled, self.predictors)
        # A residual's variance is the noise's times one less its leverage (MacKinnon and White 1985,
        # Journal of Econometrics 29:305).
        leverages = (self.predictors**2).sum(axis=1) / len(self.column)
        shrinkage = np.sqrt((1 - leverages).clip(1e-6))
        sizes = np.abs(self.scaled - centres) / shrinkage + 1e-12
        shapes = np.column_stack([centres, centres**2, np.abs(centres - np.median(centres))])
        spreads = _projection(sizes, self._search(sizes, shapes).predictors)
        self.spreads = shrinkage * spreads.clip(_LEAST_SPREAD * sizes.mean())

    def fit(self, rows: Array) -> Self:
        self.centres = (
            self.predictors @ np.linalg.lstsq(self.predictors[rows], self.scaled[rows], rcond=None)[0]
        )
        self.residuals = (self.scaled - self.centres) / self.spreads
        return self

    def law(self, samples: Array) -> Law:
        rng = random_stream(self.seed, int(samples[0]))
        return law_of_draws(self.column[samples], self._draws(samples, FRESH_DRAWS, rng))

    def draw(self, samples: Array, rng: np.random.Generator) -> Array:
        return self._draws(samples, 1, rng)[0]

    def _draws(self, samples: Array, count: int, rng: np.random.Generator) -> Array:
        n = len(self.column)
        order = np.lexsort((rng.random(n), self.centres.round(9)))  # Ties must not follow the file's order.
        groups = self.features.groups
        fewest = FRESH_DRAWS // 2 * groups.design_effect(float(groups.correlations(self.residuals)))
        reach = min(int(max(fewest, _DONOR_SHARE * n)), n - 1)
        position = np.argsort(order)[samples]
        donors = rng.integers(
            (position - reach).clip(0), (position + reach).clip(max=n - 1), (count, len(samples))
        )
        donors += donors >= position  # Never the sample itself.
        draws = self.centres[samples] + self.spreads[samples] * self.residuals[order][donors]
        return self.levels[np.searchsorted((self.scaled_levels[1:] + self.scaled_levels[:-1]) / 2, draws)]

    def log_likelihoods(self, samples: Array, values: Array) -> Array:
        """Borrowed residuals have no density, so a normal one stands in."""
        scaled = np.interp(values, self.levels, self.scaled_levels)
        standard = (scaled - self.centres[samples]) / self.spreads[samples]
        return normal_log_density(standard, self.residuals.std() or 1.0)

    def _search(self, target: Array, extra: Array) -> PredictorSearch:
        return PredictorSearch(self.features, self.feature, target[:, None], extra, self.seed)


def _projection(target: Array, predictors: Array) -> Array:
    return predictors @ (predictors.T @ target) / len(target)
