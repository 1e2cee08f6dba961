"""Columns that, together, can follow any function of a few features."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.tree import DecisionTreeRegressor

from contra_cli.arrays import Array
from contra_cli.tabular.dataset import standardised

_KNOTS = np.linspace(0, 1, 33)[1:-1]  # Quantiles, chosen
# Tuned on noisy copies of eleven functions, of which benchmarks/tables.py has six, at other seeds.
_LEAVES = 16


def bends(columns: Array) -> Array:
    """Powers of each column, and steps and hinges at its quantiles and at zero."""
    blocks = [columns**2, columns**2 * columns]
    for column in columns.T:
        beyond = column[:, None] - np.unique([0, *np.quantile(column, _KNOTS)])
        blocks += [beyond > 0, beyond.clip(0)]
    return np.hstack(blocks)


def boxes(space: Array, targets: Array, seed: int) -> Array:
    """An indicator for each node of a small tree, whose cuts fall where the targets jump."""
    tree = DecisionTreeRegressor(max_leaf_nodes=_LEAVES, random_state=seed).fit(space, targets)
    return tree.decision_path(space).toarray().astype(np.float64)


def radial(space: Array, count: int, rng: np.random.Generator) -> Array:
    """Multiquadrics (Hardy 1971, J. Geophysical Research 76:1905) around rows chosen at random."""
    distinct = pd.DataFrame(space).drop_duplicates().to_numpy()
    centres = distinct[rng.permutation(len(distinct))[:count]]
    return standardised(np.sqrt(1 + cdist(space, centres, "sqeuclidean")))
