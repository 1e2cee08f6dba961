"""A random forest that scores every value of a feature in one walk down each tree."""

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from contra_cli.arrays import Array
from contra_cli.jit import kernel
from contra_cli.tabular.responses.response import TableModel

N_TREES = 100  # The paper's
# The defaults of R's randomForest (Liaw and Wiener 2002, R News 2:18), not tuned here.
_FOR_CLASSES = {"max_features": "sqrt", "min_samples_leaf": 1}
_FOR_QUANTITIES = {"max_features": 1 / 3, "min_samples_leaf": 5}
_OUT_OF_BAG_SHARE = 1 / math.e  # Derived: the share of trees that a row is left out of


class ForestModel(TableModel):
    """scikit-learn's forest, fitted to `Response.targets`.

    Squared error on a class indicator ranks splits as Gini impurity does, so with two classes these
    are `RandomForestClassifier`'s trees, grown in three quarters of the time.
    """

    def fit(self, replaced: tuple[int, Array] | None = None) -> Self:
        self._training = self.training_values(replaced).astype(np.float32)
        self.forest = self._grow(np.arange(len(self.train)), N_TREES)
        return self

    def predict(self, feature: int, values: Array) -> Array:
        """For 64 values, the walk is four to five times as fast as the forest's own `predict`."""
        order = np.argsort(values, axis=0)
        ascending = np.ascontiguousarray(np.take_along_axis(values, order, axis=0).T, np.float32)
        rows = np.ascontiguousarray(self.features.values[self.test], np.float32)
        steps = np.zeros((len(rows), len(values) + 1, self.response.targets.shape[1]))
        for estimator in self.forest.estimators_:
            tree = estimator.tree_
            _add_tree(
                left=tree.children_left,
                right=tree.children_right,
                split_feature=tree.feature,
                threshold=tree.threshold,
                leaf_value=tree.value,
                rows=rows,
                feature=feature,
                ascending=ascending,
                steps=steps,
            )
        predicted = steps[:, :-1].cumsum(axis=1).transpose(1, 0, 2) / N_TREES
        return np.take_along_axis(predicted, np.argsort(order, axis=0)[..., None], axis=0)

    def training_predictions(self) -> Array:
        """Out of bag. The forest's `oob_score` would slow the many fits that never need these."""
        if self.features.groups.repeated:  # A row that is out of the bag leaves its group's others in it.
            return self.out_of_fold(self._predict_fold)
        totals = np.zeros((len(self.train), self.response.targets.shape[1]))
        votes = np.zeros((len(self.train), 1))
        for tree, unseen in self._trees_with_unseen_rows():
            totals[unseen] += tree.predict(self._training[unseen]).reshape(-1, totals.shape[1])
            votes[unseen] += 1
        return totals / votes.clip(1)

    def promising(self) -> Array:
        """The features whose shuffling raises the trees' out-of-bag error by over a standard error.

        This is the importance of Breiman (2001, Machine Learning 45:5).
        """
        rng = np.random.default_rng(self.seed)
        rises = np.zeros((N_TREES, self._training.shape[1]))
        for rise, (tree, unseen) in zip(rises, self._trees_with_unseen_rows(), strict=True):
            rows = self._training[unseen]
            targets = self.response.targets[self.train[unseen]].ravel()
            intact = ((tree.predict(rows).ravel() - targets) ** 2).sum()
            for feature in np.unique(tree.feature[tree.feature >= 0]):
                column = rows[:, feature].copy()
                rows[:, feature] = rng.permutation(column)
                rise[feature] = ((tree.predict(rows).ravel() - targets) ** 2).sum() - intact
                rows[:, feature] = column
        return np.flatnonzero(rises.mean(axis=0) > rises.std(axis=0) / np.sqrt(N_TREES))

    def _grow(self, rows: Array, n_trees: int) -> RandomForestRegressor:
        targets = self.response.targets[self.train[rows]]
        settings = _FOR_CLASSES if self.response.n_classes else _FOR_QUANTITIES
        forest = RandomForestRegressor(n_trees, random_state=self.seed, **settings)
        return forest.fit(self._training[rows], targets if targets.shape[1] > 1 else targets[:, 0])

    def _predict_fold(self, fold: Array) -> Array:
        forest = self._grow(~fold, math.ceil(_OUT_OF_BAG_SHARE * N_TREES))
        return forest.predict(self._training[fold]).reshape(fold.sum(), -1)

    def _trees_with_unseen_rows(self) -> Iterator[tuple[Any, Array]]:
        for estimator, bag in zip(self.forest.estimators_, self.forest.estimators_samples_, strict=True):
            yield estimator.tree_, np.bincount(bag, minlength=len(self.train)) == 0


@kernel
def _add_tree(
    left: Array,
    right: Array,
    split_feature: Array,
    threshold: Array,
    leaf_value: Array,
    rows: Array,
    feature: int,
    ascending: Array,
    steps: Array,
) -> None:
    """Add a tree's predictions to `steps`, as differences between consecutive values of the feature.

    A run of values goes down the tree together, and parts only at a split on the feature itself.
    """
    n_values = ascending.shape[1]
    waiting = np.empty((n_values, 3), np.int64)  # Each row is a node, and the start and stop of a run.
    for i in range(len(rows)):
        waiting[0, 0] = 0
        waiting[0, 1] = 0
        waiting[0, 2] = n_values
        n_waiting = 1
        while n_waiting:
            n_waiting -= 1
            node = waiting[n_waiting, 0]
            start = waiting[n_waiting, 1]
            stop = waiting[n_waiting, 2]
            while left[node] >= 0:
                if split_feature[node] != feature:
                    node = left[node] if rows[i, split_feature[node]] <= threshold[node] else right[node]
                    continue
                cut = start
                while cut < stop and ascending[i, cut] <= threshold[node]:
                    cut += 1
                if cut == start:
                    node = right[node]
                    continue
                if cut < stop:
                    waiting[n_waiting, 0] = right[node]
                    waiting[n_waiting, 1] = cut
                    waiting[n_waiting, 2] = stop
                    n_waiting += 1
                node = left[node]
                stop = cut
            for target in range(steps.shape[2]):
                steps[i, start, target] += leaf_value[node, target, 0]
                steps[i, stop, target] -= leaf_value[node, target, 0]
