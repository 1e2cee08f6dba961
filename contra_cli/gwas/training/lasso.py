"""L1-penalised regression on variants, with unpenalised covariates and a warm start.

Coordinate descent on Newton's quadratic approximation (Friedman et al. 2010, J Stat Softw 33:1).
"""

import logging
from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genotypes.chunk import Chunk
from contra_cli.gwas.glm import HALVINGS, RIDGE, ROUNDING, Family, weighted_gram
from contra_cli.transcript import report_limit

log = logging.getLogger(__name__)

_MOST_ROUNDS = 2000  # Hundreds are needed where the PCs explain most of a variant.
_NEARLY_SETTLED = 5  # times the tolerance; until then, terms at zero wait


@dataclass(frozen=True, eq=False)
class Regression:
    """One training set. Per-sample arrays are arranged, and `included` is 1 for training samples."""

    family: Family
    covariates: Array
    y: Array
    included: Array

    def residuals(self, eta: Array) -> Array:
        return self.included * (self.y - self.family.mean(eta))

    def gradient_scale(self, eta: Array) -> float:
        """The standard deviation of a null term's gradient."""
        return max(float(np.linalg.norm(self.residuals(eta))), 1e-6)


@dataclass(frozen=True, eq=False)
class LassoFit:
    coefficients: Array
    curvatures: Array  # of the loss along each coefficient
    eta: Array  # the linear predictor of every sample, trained on or not


def fit_lasso(
    problem: Regression,
    chunk: Chunk,
    *,
    rows: Array,
    levels: Array,
    penalties: Array,
    start: Array,
    eta: Array,
    tolerance: float,
) -> LassoFit:
    """Minimise the loss plus Σ penalty × |coefficient|, from coefficients `start` whose predictor is `eta`.

    A term is a row of the chunk with a level for each call. Each round takes a Newton step in the
    covariates and one sweep of coordinate descent, until no term's gradient moves by `tolerance`.
    """
    covariates = problem.covariates

    def objective(beta: Array, eta: Array) -> float:
        return float(problem.family.loss(eta, problem.y, problem.included) + penalties @ np.abs(beta))

    beta = start.copy()
    curvatures = np.zeros(len(rows))
    best = objective(beta, eta)
    inverse = None
    moves_all = True
    for _ in range(_MOST_ROUNDS):
        mean, variance = problem.family.moments(eta)
        weights = problem.included * variance
        residuals = problem.included * (problem.y - mean)
        if inverse is None:  # The covariates' curvature moves little, so it is renewed only after a bad step.
            information = weighted_gram(covariates, weights) + RIDGE * np.eye(len(covariates))
            inverse = np.linalg.inv(information).astype(np.float32)
        change = inverse @ covariates.dot(residuals) @ covariates
        proposal = beta.copy()
        largest = chunk.descend(
            rows=rows,
            levels=levels,
            penalties=penalties,
            moving=np.ones(len(beta), bool) if moves_all else beta != 0,
            beta=proposal,
            curvatures=curvatures,
            weights=weights,
            residuals=residuals,
            change=change,
        )
        for _ in range(HALVINGS):
            if (value := objective(proposal, eta + change)) <= best * ROUNDING:
                break
            proposal = (beta + proposal) / 2
            change = change / 2
            inverse = None
        beta = proposal
        eta = eta + change
        best = value
        if moves_all and largest < tolerance:
            break
        moves_all = largest < _NEARLY_SETTLED * tolerance
    else:
        report_limit(log, "An L1 fit", _MOST_ROUNDS)
    return LassoFit(beta, curvatures, eta)
