"""Finds the few transforms of the other features that predict one feature.

A shrunken or smoothed fit leaves some of a true feature in a null neighbour's residual, and the
test then selects the neighbour. So terms are chosen stepwise and fitted without a penalty.
"""

import numpy as np
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import KFold, cross_val_predict

from contra_cli.arrays import Array
from contra_cli.models.tabular.dataset import Features

_KNOTS = np.linspace(0, 1, 33)[1:-1]
_SAMPLES_PER_TERM = 8
_MAX_TERMS = 80
_MAX_REFINED = 10  # features that get steps, hinges and products
_MAX_PAIRED = 500  # columns searched for a product that neither member reveals alone
_PAIRS = 20


def ridge_index(features: Features, feature: int, targets: Array, seed: int) -> Array:
    """Out-of-fold predictions from all other features, for dependence that is spread thinly over many."""
    others, centred = features.others(feature), targets - targets.mean(axis=0)
    penalties = len(others) * np.logspace(-5, 2, 8)
    penalty = RidgeCV(penalties, fit_intercept=False).fit(others, centred).alpha_
    folds = KFold(min(5, len(others)), shuffle=True, random_state=seed)
    index = cross_val_predict(Ridge(penalty, fit_intercept=False), others, centred, cv=folds)
    return index.reshape(targets.shape)


def select_predictors(features: Features, feature: int, targets: Array, extra: Array) -> Array:
    """(n, terms): orthogonal columns of mean square 1, the first constant, to regress `targets` on.

    `extra` holds further candidate columns.
    """
    search = _ForwardSearch(targets)
    curves, owners = features.curves
    allowed = owners != feature
    candidates = np.hstack([curves[:, allowed], extra])
    chosen = [column for column in search.extend(candidates) if column < allowed.sum()]
    leading = list(dict.fromkeys(owners[allowed][chosen]))[:_MAX_REFINED]
    refinements = [_refinements(features, other) for other in leading]
    search.extend(
        np.hstack([candidates, *refinements, _products(features, feature, leading, search.residuals)])
    )
    return search.basis * np.sqrt(len(targets))


def _refinements(features: Features, feature: int) -> Array:
    column = features.design[:, [np.searchsorted(features.owners, feature)]]
    beyond = column - np.unique(np.quantile(column, _KNOTS))
    return np.hstack([beyond > 0, beyond.clip(0), column**2, column**3])


def _products(features: Features, feature: int, leading: list[int], residuals: Array) -> Array:
    """Every product among the leading features, and the other products that best match the residuals."""
    lead = features.design[:, np.isin(features.owners, leading)][:, : 2 * _MAX_REFINED]
    first, second = np.triu_indices(lead.shape[1], 1)
    others = features.design[:, features.owners != feature]
    if others.shape[1] > _MAX_PAIRED:  # Both members of such a product widen the residuals.
        spread = (residuals**2).sum(axis=1)
        others = others[:, np.argsort(-np.abs((spread - spread.mean()) @ others**2))[:_MAX_PAIRED]]
    match = sum((others.T @ (others * residual[:, None])) ** 2 for residual in residuals.T)
    best = np.argsort(-np.triu(match, 1), axis=None)[:_PAIRS]
    rows, columns = np.divmod(best, max(others.shape[1], 1))
    return np.hstack([lead[:, first] * lead[:, second], others[:, rows] * others[:, columns]])


class _ForwardSearch:
    """Forward stepwise least squares. Unlike matching pursuit it sees what a near-duplicate adds."""

    def __init__(self, targets: Array) -> None:
        self.basis = np.full((len(targets), 1), len(targets) ** -0.5)
        self.residuals = (targets - targets.mean(axis=0)) / targets.std(axis=0).clip(1e-300)

    def extend(self, candidates: Array) -> list[int]:
        """Add columns while the best beats what chance gives among so many, and return their indices."""
        n, n_targets = self.residuals.shape
        sizes = (candidates**2).sum(axis=0)
        unexplained = sizes - ((self.basis.T @ candidates) ** 2).sum(axis=0)
        matches = self.residuals.T @ candidates
        log_count = np.log(candidates.shape[1] + 1)
        threshold = 2 * log_count + np.sqrt((n_targets - 1) * 4 * log_count) + n_targets - 1
        chosen: list[int] = []
        while self.basis.shape[1] <= min(_MAX_TERMS, n // _SAMPLES_PER_TERM):
            variances = (self.residuals**2).mean(axis=0).clip(1e-20)
            gains = (1 / variances) @ matches**2 / np.where(unexplained > 1e-9 * sizes, unexplained, np.inf)
            best = int(gains.argmax())
            if gains[best] < threshold:
                break
            direction = candidates[:, best] - self.basis @ (self.basis.T @ candidates[:, best])
            direction /= np.linalg.norm(direction)
            overlaps, slopes = direction @ candidates, direction @ self.residuals
            unexplained -= overlaps**2
            matches -= np.outer(slopes, overlaps)
            self.residuals -= np.outer(direction, slopes)
            self.basis = np.column_stack([self.basis, direction])
            chosen.append(best)
        return chosen
