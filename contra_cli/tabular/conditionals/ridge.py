"""Ridge regressions of one feature on the others, from decompositions that all features share."""

import numpy as np
from scipy import linalg

from contra_cli.arrays import Array
from contra_cli.tabular.dataset import Features

_PENALTIES = np.logspace(-5, 2, 8)  # Chosen: for each sample.


def ridge_index(features: Features, feature: int, targets: Array, seed: int) -> Array:
    """Out-of-fold predictions from all other features, for dependence that is spread thinly over many."""
    centred, groups = targets - targets.mean(axis=0), features.groups
    design, is_own = features.design, features.owners == feature
    penalty = _best_penalty(features, is_own, centred) * groups.design_effect(
        groups.correlations(centred).max()
    )
    index = np.empty(targets.shape)
    for fold in groups.folds(seed):
        if len(design) < design.shape[1]:
            gram = features.gram[:, ~fold] - design[:, is_own] @ design[:, is_own][~fold].T
            index[fold] = gram[fold] @ _solve(gram[~fold], penalty, centred[~fold])
        else:
            held = design[fold]
            gram = (features.gram - held.T @ held) * np.outer(~is_own, ~is_own)
            index[fold] = held @ _solve(
                gram, penalty, design.T @ (centred * ~fold[:, None]) * ~is_own[:, None]
            )
    return index


def _solve(gram: Array, penalty: float, targets: Array) -> Array:
    return linalg.cho_solve(linalg.cho_factor(gram + penalty * np.eye(len(gram))), targets)


def _best_penalty(features: Features, is_own: Array, centred: Array) -> float:
    """By leaving out one row at a time, so the rows must be independent.

    With G the inverse of the rows' Gram matrix plus the penalty, a row's error is (G y)ᵢ / Gᵢᵢ. The feature's
    own columns leave that matrix by Woodbury's identity.
    """
    rows = features.groups.first_rows()
    axes, squares = features.spectrum
    own, y = features.design[:, is_own][rows], centred[rows]
    both = np.c_[own, y]
    along, penalties = axes.T @ both, len(rows) * _PENALTIES
    shares = squares / (squares + penalties[:, None])
    errors = []
    for penalty, share, leverage in zip(penalties, shares, shares @ (axes**2).T, strict=True):
        of_own, of_y = np.split((both - axes @ (share[:, None] * along)) / penalty, [own.shape[1]], axis=1)
        restored = of_own @ np.linalg.inv(np.eye(own.shape[1]) - own.T @ of_own)
        diagonal = (1 - leverage) / penalty + (restored * of_own).sum(axis=1)
        errors.append((((of_y + restored @ (own.T @ of_y)) / diagonal[:, None]) ** 2).sum())
    return float(penalties[np.argmin(errors)])
