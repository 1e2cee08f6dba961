"""The logistic and Gaussian families, and their unpenalised fit."""

from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array

_LARGEST_MARGIN = 80  # past which single precision overflows
_RIDGE = 1e-3  # Keeps a fit finite when a column is constant, or a level has only cases, in one split.


@dataclass(frozen=True)
class Family:
    binary: bool

    def mean(self, eta: Array) -> Array:
        return 0.5 + 0.5 * np.tanh(0.5 * eta) if self.binary else eta

    def variance(self, mean: Array) -> Array:
        return np.maximum(mean * (1 - mean), 1e-6) if self.binary else np.ones_like(mean)

    def loss(self, eta: Array, y: Array) -> Array:
        """The negative log-likelihood, up to a constant and at unit variance."""
        if not self.binary:
            return 0.5 * (y - eta) ** 2
        odds = np.exp(np.minimum((1 - 2 * y) * eta, _LARGEST_MARGIN))
        return np.log(odds + 1, out=odds)


def fit_glm(
    family: Family, design: Array, y: Array, included: Array, start: Array | None = None
) -> tuple[Array, Array]:
    """Coefficients and their information, by Newton's method. `design` has a row for each column."""
    beta = np.zeros(len(design)) if start is None else start
    ridge = _RIDGE * np.eye(len(design))
    eta = beta.astype(design.dtype) @ design
    loss = family.loss(eta, y) @ included
    for _ in range(50):
        mean = family.mean(eta)
        information = (design * (included * family.variance(mean))) @ design.T + ridge
        gradient = design @ (included * (y - mean)) - _RIDGE * beta
        step = np.linalg.solve(information, gradient)
        if step @ gradient < 1e-3 or not family.binary:
            return beta + step, information
        for _ in range(10):  # A full step overshoots where the classes nearly separate.
            eta = (beta + step).astype(design.dtype) @ design
            if (new_loss := family.loss(eta, y) @ included) <= loss * (1 + 1e-5):
                break
            step /= 2
        beta, loss = beta + step, new_loss
    return beta, information
