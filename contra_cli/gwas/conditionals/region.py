"""Variants held in memory, and the regression of one on its neighbours and the covariates."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genotypes.chunk import Chunk
from contra_cli.genotypes.ld import SKETCH_SAMPLES, Sketch, sketch_r2
from contra_cli.jit import kernel

# Chosen:
_MOST_NEIGHBOURS = 64
_SAMPLES_PER_NEIGHBOUR = 30
_REDUNDANT_R2 = 0.95
_NOISE = 12  # the chi-squared of a correlation that counts
_CORRELATED_THIRDS = 2  # of the neighbours; the others are the nearest
_RIDGE = 1e-3  # of a neighbour's sum of squares, plus 1


class Prediction(NamedTuple):
    """A ridge regression of one variant on its neighbours, after the covariates."""

    neighbours: Array
    gram: Array  # of the neighbours and, last, the variant
    weights: Array
    r2: float
    variance: float  # the prediction's sum of squares

    @classmethod
    def of(cls, neighbours: Array, gram: Array) -> Prediction:
        return cls(neighbours, gram, *_ridge(gram))

    def without(self, k: int) -> Prediction:
        others = np.arange(len(self.gram) - 1)
        others[k:] += 1
        gram = self.gram.take(others, 0).take(others, 1)
        return Prediction.of(self.neighbours[others[:-1]], gram)


@dataclass(frozen=True, eq=False)
class Region:
    """All indices are rows of `chunk`."""

    chunk: Chunk
    fitted_on: Array  # a mask of the samples that fits may see
    visible: Chunk  # the same variants, in those samples alone
    means: Array
    loadings: Array  # of the centred dosages on `basis`
    squares: Array  # of the centred dosages
    basis: Array  # the covariates, arranged, and orthonormal over the fitted samples
    sketch: Sketch
    variants: Array  # each row's place in the genome, which says what is nearest

    @cached_property
    def n_fitted(self) -> int:
        return int(self.fitted_on.sum())

    def predict(self, variant: int, candidates: Array, most: int = _MOST_NEIGHBOURS) -> Prediction:
        """Ridge regression on the nearest candidates and on those most correlated with the variant.

        Any signal that could leak into the variant comes through one of the latter, however far.
        """
        noise = _NOISE / min(self.n_fitted, SKETCH_SAMPLES)
        most = min(most, max(2, self.n_fitted // _SAMPLES_PER_NEIGHBOUR))
        rows = _choose_neighbours(self.sketch, self.variants, variant, candidates, noise, most)
        gram = self.visible.gram(rows, self.means, self.loadings)
        return Prediction.of(rows[:-1], gram)

    def index(self, variant: int, prediction: Prediction) -> Array:
        """Every sample's predicted dosage, less the mean."""
        neighbours, weights = prediction.neighbours, prediction.weights
        by_covariates = _along_covariates(self.loadings, self.basis, variant, neighbours, weights)
        index = self.chunk.predictor(by_covariates, neighbours, self.means, weights)
        if self.n_fitted == len(index):
            return index
        fitted = index[self.fitted_on]  # Covariates may carry the other samples far beyond these.
        return index.clip(fitted.min(), fitted.max())


@kernel
def _choose_neighbours(
    sketch: Sketch, places: Array, variant: int, candidates: Array, noise: float, most: int
) -> Array:
    """By correlation and then by distance, skipping near copies. The variant itself comes last."""
    chosen = np.empty(most + 1, np.int64)
    r2 = np.empty(most)
    count = np.int64(0)
    by_r2 = _by_r2(sketch, variant, candidates, noise)
    by_distance = _by_distance(places, variant, candidates)
    for ranking, quota in ((by_r2, -(-_CORRELATED_THIRDS * most // 3)), (by_distance, most)):
        for candidate in ranking:
            if count == quota:
                break
            sketch_r2(sketch, candidate, chosen[:count], r2)
            distinct = True
            for k in range(count):
                distinct &= (r2[k] < _REDUNDANT_R2) & (chosen[k] != candidate)
            if distinct:
                chosen[count] = candidate
                count += 1
    chosen[count] = variant
    return chosen[: count + 1]


@kernel
def _by_r2(sketch: Sketch, variant: int, candidates: Array, noise: float) -> Array:
    """Those above the noise, strongest first. They are few, so ranks are counted."""
    r2, correlated, count = np.empty(len(candidates)), np.empty(len(candidates), np.int64), 0
    sketch_r2(sketch, variant, candidates, r2)
    for k in range(len(candidates)):
        if r2[k] > noise:
            r2[count] = r2[k]
            correlated[count] = candidates[k]
            count += 1
    ranking = np.empty(count, np.int64)
    for k in range(count):
        rank = 0
        for other in range(count):
            rank += (r2[other] > r2[k]) | (r2[other] == r2[k]) & (other < k)
        ranking[rank] = correlated[k]
    return ranking


@kernel
def _by_distance(places: Array, variant: int, candidates: Array) -> Array:
    """Candidates are in order, so the farthest is always at one end."""
    ranking, low, high = np.empty(len(candidates), np.int64), 0, len(candidates) - 1
    while low <= high:
        below = abs(places[candidates[low]] - places[variant])
        from_high = abs(places[candidates[high]] - places[variant]) >= below
        ranking[high - low] = candidates[high if from_high else low]
        if from_high:
            high -= 1
        else:
            low += 1
    return ranking


@kernel
def _ridge(gram: Array) -> tuple[Array, float, float]:
    """The weights, r² and sum of squares of the last variable's prediction, by LDL' decomposition."""
    size = len(gram) - 1
    lower, scaled, weights = np.empty(gram.shape), np.empty(gram.shape), np.empty(size)
    for a in range(size + 1):
        for b in range(a + 1):
            total = gram[a, b] + (_RIDGE * gram[a, a] + 1 if a == b else 0)
            for k in range(b):
                total -= scaled[a, k] * lower[b, k]
            scaled[a, b] = total
            lower[a, b] = total / scaled[b, b]
    shared = variance = 0.0
    for a in range(size - 1, -1, -1):
        weights[a] = weight = lower[size, a]
        for b in range(a):
            lower[size, b] -= weight * lower[a, b]
    for a in range(size):
        shared += weights[a] * gram[size, a]
        for b in range(size):
            variance += weights[a] * gram[a, b] * weights[b]
    variance = max(variance, 1e-12)
    return weights, min(shared**2 / (variance * max(gram[size, size], 1e-12)), 1.0), variance


@kernel
def _along_covariates(
    loadings: Array, basis: Array, variant: int, neighbours: Array, weights: Array
) -> Array:
    """What the covariates predict of the variant, beyond what they do through the neighbours."""
    predicted = np.zeros(basis.shape[1], np.float32)
    for column in range(len(basis)):
        along = np.float64(loadings[variant, column])
        for k, neighbour in enumerate(neighbours):
            along -= weights[k] * loadings[neighbour, column]
        for i in range(len(predicted)):
            predicted[i] += np.float32(along) * basis[column, i]
    return predicted
