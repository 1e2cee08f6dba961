"""The logistic and Gaussian families, and their unpenalised fit."""

import logging
from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array
from contra_cli.inference.exponentials import exp, softplus
from contra_cli.jit import inlined, kernel
from contra_cli.transcript import report_limit

log = logging.getLogger(__name__)

# Chosen:
RIDGE = 1e-3  # Keeps a fit finite when a column is constant, or a level has only cases, in one split.
HALVINGS = 10  # of a step that overshoots, as one does where the classes nearly separate
ROUNDING = 1 + 1e-5  # A loss may seem to rise by this factor.
_LEAST_GAIN = 1e-3  # in deviance
_NEWTON_STEPS = 50


@inlined
def mean_at(binary: bool, eta: float) -> float:
    return 1 / (1 + exp(-eta)) if binary else eta


@inlined
def variance_at(binary: bool, mean: float) -> float:
    return max(mean * (1 - mean), 1e-6) if binary else 1.0


@inlined
def loss_at(binary: bool, eta: float, y: float) -> float:
    """The negative log-likelihood, up to a constant and at unit variance."""
    return softplus((1 - 2 * y) * eta) if binary else 0.5 * (y - eta) ** 2


@kernel
def _moments(binary: bool, eta: Array) -> tuple[Array, Array]:
    means, variances = np.empty_like(eta), np.empty_like(eta)
    for i in range(len(eta)):
        mean = mean_at(binary, eta[i])
        means[i], variances[i] = mean, variance_at(binary, mean)
    return means, variances


@kernel
def _total_loss(binary: bool, eta: Array, y: Array, included: Array) -> float:
    total = 0.0
    for i in range(len(eta)):
        total += included[i] * loss_at(binary, eta[i], y[i])
    return total


@dataclass(frozen=True)
class Family:
    binary: bool

    def moments(self, eta: Array) -> tuple[Array, Array]:
        """The mean and variance of each sample's response."""
        return _moments(self.binary, eta)

    def mean(self, eta: Array) -> Array:
        return self.moments(eta.ravel())[0].reshape(eta.shape)

    def loss(self, eta: Array, y: Array, included: Array) -> float:
        return _total_loss(self.binary, eta, y, included)


def weighted_gram(rows: Array, weights: Array) -> Array:
    return (rows * weights).dot(rows.T)  # `@` keeps Python's lock when its result is small.


def fit_glm(
    family: Family,
    design: Array,
    y: Array,
    included: Array,
    start: Array | None = None,
    *,
    offset: Array | float = 0.0,
    may_diverge: bool = False,
) -> tuple[Array, Array]:
    """Coefficients and their information, by Newton's method. `design` has a row for each column."""
    beta = np.zeros(len(design)) if start is None else start
    ridge = RIDGE * np.eye(len(design))
    eta = offset + beta.astype(design.dtype) @ design
    loss = family.loss(eta, y, included)
    for _ in range(_NEWTON_STEPS):
        mean, variance = family.moments(eta)
        information = weighted_gram(design, included * variance) + ridge
        gradient = design.dot(included * (y - mean)) - RIDGE * beta
        step = np.linalg.solve(information, gradient)
        if step @ gradient < _LEAST_GAIN or not family.binary:
            return beta + step, information
        for _ in range(HALVINGS):
            eta = offset + (beta + step).astype(design.dtype) @ design
            if (new_loss := family.loss(eta, y, included)) <= loss * ROUNDING:
                break
            step /= 2
        beta, loss = beta + step, new_loss
    if not may_diverge:
        report_limit(log, "A logistic fit", _NEWTON_STEPS)
    return beta, information
