"""A random forest that scores every value of a feature in one walk down each tree."""

from typing import Self

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor

from contra_cli.arrays import Array
from contra_cli.jit import kernel
from contra_cli.models.tabular.response import TableModel

N_TREES = 100
_REGRESSION_SHARE = 1 / 3  # Breiman's settings for a quantitative response
_REGRESSION_LEAF = 5


class ForestModel(TableModel):
    """Bagged scikit-learn trees.

    Squared error on class indicators ranks splits as Gini impurity does, so with two classes these
    are `RandomForestClassifier`'s trees, grown in 60% of the time.
    """

    def fit(self, replaced: tuple[int, Array] | None = None) -> Self:
        self._training = np.asfortranarray(self.training_values(replaced), np.float32)
        targets, n = self.response.targets[self.train], len(self.train)
        settings = (
            {"max_features": "sqrt"}
            if self.response.n_classes
            else {"max_features": _REGRESSION_SHARE, "min_samples_leaf": _REGRESSION_LEAF}
        )
        state = np.random.RandomState(self.seed)
        self._bags = [np.bincount(state.randint(n, size=n), minlength=n) for _ in range(N_TREES)]
        with config_context(assume_finite=True, skip_parameter_validation=True):
            self.trees = [
                DecisionTreeRegressor(random_state=state, **settings).fit(
                    self._training, targets, sample_weight=bag.astype(np.float64), check_input=False
                )
                for bag in self._bags
            ]
        return self

    def predict(self, feature: int, values: Array) -> Array:
        order = np.argsort(values, axis=0)
        ascending = np.ascontiguousarray(np.take_along_axis(values, order, axis=0).T, np.float32)
        rows = np.ascontiguousarray(self.features.values[self.test], np.float32)
        steps = np.zeros((len(rows), len(values) + 1, self.response.targets.shape[1]))
        for tree in (estimator.tree_ for estimator in self.trees):
            nodes = tree.children_left, tree.children_right, tree.feature, tree.threshold, tree.value
            _add_tree(*nodes, rows, feature, ascending, steps)
        predicted = steps[:, :-1].cumsum(axis=1).transpose(1, 0, 2) / N_TREES
        return np.take_along_axis(predicted, np.argsort(order, axis=0)[..., None], axis=0)

    def training_predictions(self) -> Array:
        unseen = np.array(self._bags) == 0
        votes = np.array([tree.tree_.predict(self._training) for tree in self.trees])
        total = np.einsum("tn,tnk->nk", unseen, votes.reshape(*unseen.shape, -1))
        return total / unseen.sum(axis=0).clip(1)[:, None]

    def promising(self) -> Array:
        """The features whose shuffling raises the trees' out-of-bag error by over a standard error."""
        rng = np.random.default_rng(self.seed)
        rises = np.zeros((N_TREES, self._training.shape[1]))
        for rise, estimator, bag in zip(rises, self.trees, self._bags, strict=True):
            tree, rows = estimator.tree_, np.ascontiguousarray(self._training[bag == 0])
            targets = self.response.targets[self.train[bag == 0]].ravel()
            intact = ((tree.predict(rows).ravel() - targets) ** 2).sum()
            for feature in np.unique(tree.feature[tree.feature >= 0]):
                column = rows[:, feature].copy()
                rows[:, feature] = rng.permutation(column)
                rise[feature] = ((tree.predict(rows).ravel() - targets) ** 2).sum() - intact
                rows[:, feature] = column
        return np.flatnonzero(rises.mean(axis=0) > rises.std(axis=0) / np.sqrt(N_TREES))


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
    waiting = np.empty((n_values, 3), np.int64)
    for i in range(len(rows)):
        waiting[0, 0], waiting[0, 1], waiting[0, 2] = 0, 0, n_values
        n_waiting = 1
        while n_waiting:
            n_waiting -= 1
            node, start, stop = waiting[n_waiting, 0], waiting[n_waiting, 1], waiting[n_waiting, 2]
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
                    waiting[n_waiting, 0], waiting[n_waiting, 1] = right[node], cut
                    waiting[n_waiting, 2] = stop
                    n_waiting += 1
                node, stop = left[node], cut
            for target in range(steps.shape[2]):
                steps[i, start, target] += leaf_value[node, target, 0]
                steps[i, stop, target] -= leaf_value[node, target, 0]
