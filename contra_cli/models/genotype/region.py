"""Variants held in memory, and the regression of one on its neighbours and the covariates."""

from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genetics.lanes import add_variants, from_lanes
from contra_cli.genetics.ld import Sketch, bit_planes, residual_gram, sketch_r2
from contra_cli.genetics.packed import centred_levels
from contra_cli.jit import kernel

_MOST_NEIGHBOURS = 64
_SAMPLES_PER_NEIGHBOUR = 30
_REDUNDANT_R2 = 0.95
_RIDGE = 1e-3


@dataclass(frozen=True)
class Prediction:
    """A ridge regression of one variant on its neighbours, after the covariates."""

    neighbours: Array
    gram: Array  # of the neighbours and, last, the variant
    weights: Array
    r2: float
    variance: float  # the prediction's sum of squares

    @classmethod
    def fit(cls, neighbours: Array, gram: Array) -> "Prediction":
        among, cross = gram[:-1, :-1], gram[-1, :-1]
        weights = np.linalg.solve(among + np.diag(_RIDGE * among.diagonal() + 1), cross)
        variance = max(float(weights @ among @ weights), 1e-12)
        r2 = float(weights @ cross) ** 2 / (variance * max(gram[-1, -1], 1e-12))
        return cls(neighbours, gram, weights, min(r2, 1.0), variance)

    def without(self, k: int) -> "Prediction":
        return Prediction.fit(np.delete(self.neighbours, k), np.delete(np.delete(self.gram, k, 0), k, 1))


@dataclass(frozen=True)
class Region:
    """All indices are rows of `packed`."""

    packed: Array
    fitted_on: Array  # the same rows, missing for any sample that fits must not see
    n_fitted: int
    means: Array
    loadings: Array  # of the centred dosages on `basis`
    basis: Array  # the covariates as flattened lanes, orthonormal over the fitted samples
    sketch: Sketch

    def predict(self, variant: int, candidates: Array, most: int = _MOST_NEIGHBOURS) -> Prediction:
        """Ridge regression on the nearest candidates and on those most correlated with the variant.

        Any signal that could leak into the variant comes through one of the latter, however far.
        """
        r2 = np.empty(len(candidates))
        sketch_r2(self.sketch, variant, candidates, r2)
        noise = 12 / min(self.n_fitted, 64 * self.sketch.planes.shape[2])
        correlated = np.flatnonzero(r2 > noise)
        by_r2 = candidates[correlated[np.argsort(-r2[correlated], kind="stable")]]
        by_distance = candidates[np.argsort(np.abs(candidates - variant), kind="stable")]
        most = min(most, max(2, self.n_fitted // _SAMPLES_PER_NEIGHBOUR))
        neighbours = _distinct_neighbours(self.sketch, by_r2, by_distance, most)
        rows = np.append(neighbours, variant)
        gram = residual_gram(bit_planes(self.fitted_on[rows]), self.means[rows], self.loadings[rows])
        return Prediction.fit(neighbours, gram)

    def index(self, variant: int, prediction: Prediction, n_samples: int) -> Array:
        """Every sample's predicted dosage, less the mean."""
        neighbours, weights = prediction.neighbours, prediction.weights
        along_covariates = self.loadings[variant] - weights @ self.loadings[neighbours]
        lanes = (along_covariates.astype(np.float32) @ self.basis).reshape(4, -1)
        levels = centred_levels(self.means[neighbours]).astype(np.float32)
        add_variants(self.packed, neighbours, levels, weights, lanes)
        return from_lanes(lanes, n_samples)


@kernel
def _distinct_neighbours(sketch: Sketch, first: Array, second: Array, most: int) -> Array:
    """Fill up to two thirds from one ranking and the rest from another, skipping near copies."""
    chosen, r2 = np.empty(most, np.int64), np.empty(most)
    count = 0
    for ranking, quota in ((first, -(-2 * most // 3)), (second, most)):
        for candidate in ranking:
            if count == quota:
                break
            sketch_r2(sketch, candidate, chosen[:count], r2)
            distinct = True
            for k in range(count):
                distinct &= r2[k] < _REDUNDANT_R2 and chosen[k] != candidate
            chosen[count] = candidate
            count += distinct
    return chosen[:count]
