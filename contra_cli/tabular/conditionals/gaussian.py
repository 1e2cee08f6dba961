"""A feature's conditional under one multivariate normal for the whole table."""

from typing import Self

import numpy as np
from sklearn.covariance import ledoit_wolf

from contra_cli.arrays import Array, random_stream
from contra_cli.inference.protocols import Law
from contra_cli.tabular.conditionals.conditional import (
    FRESH_DRAWS,
    TableConditional,
    law_of_draws,
    normal_log_density,
)

_RIDGE = 1e-8  # Keeps the covariance of collinear columns invertible.
# Shrinkage overstates what is left of a well-predicted feature, so it is only for tables with fewer
# samples a column than this. Chosen.
_SAMPLES_PER_COLUMN = 2


class GaussianConditional(TableConditional):
    def prepare(self) -> None:
        self.own = int(np.searchsorted(self.features.owners, self.feature))

    def fit(self, rows: Array) -> Self:
        design = self.features.design - self.features.design[rows].mean(axis=0)
        training = design[rows]
        n, width = training.shape
        independent = self.features.groups.take(self.train).count
        if independent > _SAMPLES_PER_COLUMN * width:
            covariance = training.T @ training / (n - width * n / independent)
        else:  # Ledoit and Wolf 2004, Journal of Multivariate Analysis 88:365
            covariance = ledoit_wolf(training)[0]
        precision = np.linalg.solve(covariance + _RIDGE * np.eye(width), np.arange(width) == self.own)
        scale = self.column.std()
        self.means = self.column - scale * (design @ precision) / precision[self.own]
        self.deviation = float(scale / np.sqrt(precision[self.own]))
        return self

    def law(self, samples: Array) -> Law:
        noise = random_stream(self.seed, int(samples[0])).standard_normal((FRESH_DRAWS, len(samples)))
        return law_of_draws(self.column[samples], self.means[samples] + self.deviation * noise)

    def log_likelihoods(self, samples: Array, values: Array) -> Array:
        return normal_log_density(values - self.means[samples], self.deviation)
