"""A trait's likelihood, and the two fits that the method needs."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special, stats


@dataclass(frozen=True)
class Trait:
    values: np.ndarray  # NaN where unknown
    binary: bool

    @property
    def known(self):
        return ~np.isnan(self.values)

    def as_modelled(self):
        """A quantitative trait becomes its normal scores."""
        if self.binary:
            return self
        ranks = stats.rankdata(self.values, nan_policy="omit")
        return Trait(special.ndtri((ranks - 0.5) / self.known.sum()), binary=False)

    def only(self, samples):
        return Trait(np.where(samples, self.values, np.nan), self.binary)

    def mean(self, eta):
        return special.expit(eta) if self.binary else eta

    def variances(self, eta):
        """Like the residuals and losses, these are 0 where the trait is unknown."""
        return self.known * (self.mean(eta) * (1 - self.mean(eta)) if self.binary else 1.0)

    def residuals(self, eta):
        return np.where(self.known, self.values - self.mean(eta), 0)

    def losses(self, eta):
        y = np.where(self.known, self.values, 0)
        return self.known * (np.logaddexp(0, eta) - y * eta if self.binary else (y - eta) ** 2 / 2)


def fit_ridge(trait, columns, ridge=0.0):
    """The coefficients, by Newton's method."""
    beta = np.zeros(columns.shape[1])
    for _ in range(100):
        eta = columns @ beta
        gradient = trait.residuals(eta) @ columns - ridge * beta
        information = columns.T * trait.variances(eta) @ columns + ridge * np.eye(len(beta))
        step = np.linalg.solve(information, gradient)
        beta += step
        if step @ gradient < 1e-14:
            return beta
    raise AssertionError("Newton's method did not converge")


def fit_lasso(trait, columns, penalties):
    """Minimise the loss plus Σ penalty × |coefficient|, as a smooth problem in positive parts."""
    lengths = np.tile(np.linalg.norm(columns, axis=0).clip(1), 2)
    signed = np.c_[columns, -columns] / lengths
    costs = np.tile(penalties, 2) / lengths

    def objective(parts):
        eta = signed @ parts
        return trait.losses(eta).sum() + costs @ parts, costs - trait.residuals(eta) @ signed

    parts = optimize.minimize(
        objective,
        np.zeros(len(costs)),
        jac=True,
        method="L-BFGS-B",
        bounds=optimize.Bounds(0, np.inf),
        options={"ftol": 0, "gtol": 1e-6},
    ).x
    slack = np.minimum(parts, objective(parts)[1])
    assert np.abs(slack).max() < 1e-4, "the L1 fit did not converge"
    positive, negative = np.split(parts / lengths, 2)
    return positive - negative
