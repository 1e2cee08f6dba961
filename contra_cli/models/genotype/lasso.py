"""L1-penalised regression on packed variants, with unpenalised covariates and a warm start."""

from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genetics.lanes import add_variant, level_of
from contra_cli.jit import kernel
from contra_cli.models.genotype.glm import Family, weighted_gram


@dataclass(frozen=True)
class Regression:
    """One training set. Per-sample arrays are flattened lanes, and `included` is 1 for training samples."""

    family: Family
    covariates: Array
    y: Array
    included: Array

    def residuals(self, eta: Array) -> Array:
        return self.included * (self.y - self.family.mean(eta))


@dataclass(frozen=True)
class LassoFit:
    coefficients: Array
    curvatures: Array  # of the loss along each coefficient
    eta: Array  # the linear predictor of every sample, trained on or not


def fit_lasso(
    problem: Regression,
    packed: Array,
    rows: Array,
    levels: Array,
    penalties: Array,
    start: Array,
    eta: Array,
    tolerance: float,
) -> LassoFit:
    """Minimise the loss plus Σ penalty × |coefficient|, from coefficients `start` whose predictor is `eta`.

    A feature is a row of `packed` with a level for each code. Each round takes a Newton step in the
    covariates and one sweep of coordinate descent, until no feature's gradient moves by `tolerance`.
    """
    family, covariates = problem.family, problem.covariates
    beta, curvatures = start.copy(), np.zeros(len(rows))

    def objective(beta: Array, eta: Array) -> float:
        return float(family.loss(eta, problem.y, problem.included) + penalties @ np.abs(beta))

    best = objective(beta, eta)
    inverse, everything = None, True
    for _ in range(200):
        mean, variance = family.moments(eta)
        weights, residuals = problem.included * variance, problem.included * (problem.y - mean)
        if inverse is None:  # The covariates' curvature moves little, so it is renewed only after a bad step.
            information = weighted_gram(covariates, weights) + 1e-3 * np.eye(len(covariates))
            inverse = np.linalg.inv(information).astype(np.float32)
        change = inverse @ covariates.dot(residuals) @ covariates
        proposal = beta.copy()
        lanes = (values.reshape(4, -1) for values in (weights, residuals, change))
        largest = _sweep(packed, rows, levels, penalties, everything, proposal, curvatures, *lanes)
        for _ in range(10):
            if (value := objective(proposal, eta + change)) <= best * (1 + 1e-5):
                break
            proposal, change, inverse = (beta + proposal) / 2, change / 2, None
        beta, eta, best = proposal, eta + change, value
        if largest < tolerance and everything:
            break
        everything = largest < 5 * tolerance  # Features at zero wait until the others nearly settle.
    return LassoFit(beta, curvatures, eta)


@kernel
def soft_threshold(value: float, penalty: float) -> float:
    return value - min(max(value, -penalty), penalty)


@kernel
def _sweep(
    packed: Array,
    rows: Array,
    levels: Array,
    penalties: Array,
    everything: bool,
    beta: Array,
    curvatures: Array,
    weights: Array,
    residuals: Array,
    change: Array,
) -> float:
    largest = 0.0
    for k in range(len(rows)):
        if not (everything or beta[k]):
            continue
        row, own = packed[rows[k]], (levels[k, 0], levels[k, 1], levels[k, 2], levels[k, 3])
        gradient = curvature = np.float32(0)
        for lane in range(4):
            for b in range(len(row)):
                x = level_of(row[b], 1 << 2 * lane, own)
                weighted = x * weights[lane, b]
                gradient += x * residuals[lane, b] - weighted * change[lane, b]
                curvature += x * weighted
        curvatures[k] = curvature + 1e-6
        move = soft_threshold(beta[k] * curvatures[k] + gradient, penalties[k]) / curvatures[k] - beta[k]
        if move:
            beta[k] += move
            add_variant(row, levels[k], move, change)
            largest = max(largest, abs(move) * curvatures[k])
    return largest
