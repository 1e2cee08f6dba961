"""Finds the transforms of the other features that predict one feature.

A shrunken or smoothed fit leaves some of a true feature in a null neighbour's residual, and the
test then selects the neighbour. So terms are fitted without a penalty: too many cost only power.
"""

import logging
from itertools import combinations

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from contra_cli.arrays import Array
from contra_cli.tabular.conditionals.interactions import (
    Product,
    best_extensions,
    best_products,
    count_products,
    multiply,
    parts_of,
    spread_scores,
)
from contra_cli.tabular.conditionals.network import network_fit
from contra_cli.tabular.conditionals.shapes import bends, boxes, radial
from contra_cli.tabular.conditionals.stepwise import ForwardSearch
from contra_cli.tabular.dataset import Features, standardised
from contra_cli.tabular.offers import Candidates

log = logging.getLogger(__name__)

# Chosen; checked on the tables of benchmarks/tables.py.
_MAX_LEADING = 10  # features that get steps and hinges
_MAX_PAIRED = 20  # of their columns, which get every product of two
_CLEAR_Z = 4.0  # standard deviations beyond chance
# Tuned on noisy copies of eleven functions, of which benchmarks/tables.py has six, at other seeds.
_LEAST_SUPPORT = 6  # independent samples behind a term
_PRODUCT_SUPPORT = 11  # and behind a product picked from thousands
_PRODUCT_ODDS = 30  # A product brings in a surface, so chance must give one this much more rarely.
_ROUNDS = 3  # of building on the products found so far
_BUILT_ON = 2  # The first products found, which get functions of their own
_MAX_MASKED = 3  # products
_PROBE_WIDTHS = (2, 3, 5)  # columns
_PROBE_CENTRES = 40
_RANKED = 30  # columns that may enter a surface
_RANKING_TREES = 10
_RANKING_LEAF = 5
_SURFACE_WIDTHS = (2, 3, 4, 5, 6)  # features
_TRIAL_CENTRES = 100
_SURFACE_SHARE = 0.1  # Centres for each independent sample. The test loses about this share of them.
_MAX_CENTRES = 400


class PredictorSearch:
    """Terms to regress `targets` on. Each step adds a kind that the steps before it would miss."""

    def __init__(self, features: Features, feature: int, targets: Array, extra: Array, seed: int) -> None:
        """Start with curves, steps and pairs of the other features. `extra` holds further candidates."""
        self.feature = feature
        self.seed = seed
        self.rng = np.random.default_rng(seed)
        self.fit = ForwardSearch(targets, features.groups)
        others = features.owners != feature
        self.columns = features.factors[others].T
        self.owners = features.owners[others]
        self.products: list[Product] = []

        curves, owners = features.curves
        self.candidates = curves.where(owners != feature) + self._block(extra)
        owners = owners[owners != feature]
        chosen = [column for column in self.fit.extend(self.candidates) if column < len(owners)]
        leaders = list(dict.fromkeys(owners[chosen]))[:_MAX_LEADING]
        self.leading = [int(column) for owner in leaders for column in np.flatnonzero(self.owners == owner)]
        numeric = [column for column in self.leading if not features.nominal[self.owners[column]]]
        self.candidates = self.candidates + self._block(bends(self.columns[:, numeric]))
        self._offer(list(combinations(sorted(self.leading[:_MAX_PAIRED]), 2)))

    @property
    def predictors(self) -> Array:
        """(n, terms): orthogonal columns of mean square 1, the first constant."""
        return self.fit.basis * np.sqrt(len(self.fit.basis))

    def add_products(self) -> None:
        """Products of any features, then longer ones and functions of those that were found."""
        best = best_products(self.columns, self.fit.residuals, self._suspects())
        searched = _PRODUCT_ODDS * count_products(len(self.owners))
        chosen = self.fit.extend(multiply(self.columns, best), searched, _PRODUCT_SUPPORT)
        self.products += [best[column] for column in chosen]
        self._add_masked_products(searched)
        for _ in range(_ROUNDS if self.products else 0):
            longer = best_extensions(self.columns, self.fit.residuals, self.products)
            indices = np.hstack([multiply(self.columns, self.products[:_BUILT_ON]), self.fit.fitted])
            if not self._offer([*parts_of(self.products), *longer], bends(indices)):
                break

    def finish(self, hint: Array | None) -> None:
        """Add a surface if features act together, and what the response model learns without this one."""
        self._add_surface()
        if hint is not None:  # It always enters, as the test is most exposed to an error along it.
            self._add_index(standardised(hint))
        if self.fit.cut_short:
            log.warning(
                "The conditional of feature %d reached its limit of terms, so its p-value may be too small.",
                self.feature + 1,
            )

    def _add_masked_products(self, searched: int) -> None:
        """Another copy of the same function hides a product from the residuals, but not from the targets."""
        if not self.leading:
            return
        alone = ForwardSearch(self.fit.targets, self.fit.groups)
        best = best_products(self.columns, alone.residuals, self._suspects())
        chosen = alone.extend(multiply(self.columns, best), searched, _PRODUCT_SUPPORT)
        masked = [best[column] for column in chosen if best[column] not in self.products][:_MAX_MASKED]
        if not masked:
            return
        factors = list(dict.fromkeys(column for product in masked for column in product))
        first = multiply(self.columns, masked[:1])
        if self._probe(factors) or self._extend(np.hstack([first, bends(first)]), searched):
            self.products += masked

    def _add_surface(self) -> None:
        """Any function of a few features. Its terms enter together, as each is too slight to be chosen."""
        centres = self._centres(_MAX_CENTRES)
        if len(set(self.owners)) < 2 or not centres:
            return
        suspects = self._suspects()
        if not self.products and not any(self._probe(suspects[:width]) for width in _PROBE_WIDTHS):
            return
        space = self._best_space()
        first = self.products[:_BUILT_ON]
        parents = np.hstack([space, multiply(self.columns, [*first, *parts_of(first)])])
        for column in space.T:  # As in MARS (Friedman 1991, Annals of Statistics 19:1)
            self._extend((parents[:, :, None] * bends(column[:, None])[:, None]).reshape(len(space), -1))
        self._extend(boxes(parents, self.fit.targets, self.seed))
        if centres >= _PROBE_CENTRES:  # With fewer samples, a network would learn them by heart.
            self._add_index(network_fit(space, self.fit.targets, self.rng))
        self.fit.add(self.fit.directions(radial(space, centres, self.rng)))
        self._extend(bends(self.fit.fitted))

    def _centres(self, most: int) -> int:
        """How many radial terms the samples can afford."""
        n, n_targets = self.fit.targets.shape
        independent = n / self.fit.groups.design_effect(self.fit.residual_correlation)
        return min(int(_SURFACE_SHARE * independent / n_targets), most)

    def _probe(self, columns: Array | list[int]) -> bool:
        """Whether the residuals clearly depend on these columns."""
        count = max(self._centres(_PROBE_CENTRES), 1)
        probe = radial(self.columns[:, columns], count, self.rng)
        return self.fit.evidence(self.fit.directions(probe)) > _CLEAR_Z

    def _best_space(self) -> Array:
        """The columns of the few features that best explain what a linear fit leaves."""
        linear = ForwardSearch(self.fit.targets, self.fit.groups)
        linear.extend(self.columns)
        terms = [(column,) for column in self._suspects()[:_RANKED]] + self.products
        trees = ExtraTreesRegressor(_RANKING_TREES, min_samples_leaf=_RANKING_LEAF, random_state=self.seed)
        trees.fit(multiply(self.columns, terms), linear.residuals.squeeze())
        importances = np.zeros(len(self.owners))
        for term, importance in zip(terms, trees.feature_importances_, strict=True):
            importances[list(term)] += importance
        ranked = list(dict.fromkeys(self.owners[np.argsort(-importances, kind="stable")]))
        spaces = [self.columns[:, np.isin(self.owners, ranked[:width])] for width in _SURFACE_WIDTHS]
        count = self._centres(_TRIAL_CENTRES)
        return min(spaces, key=lambda space: linear.variance_with(radial(space, count, self.rng)))

    def _add_index(self, index: Array) -> None:
        self.fit.add(self.fit.directions(index))
        self._extend(bends(index))

    def _block(self, columns: Array) -> Candidates:
        return Candidates.of(columns, self.fit.groups)

    def _extend(self, candidates: Array | Candidates, searched: int = 0) -> list[int]:
        """Among so many shapes, some fit an outlier or two far better than normal noise would allow."""
        return self.fit.extend(candidates, searched=searched, least_support=_LEAST_SUPPORT)

    def _offer(self, products: list[Product], *further: Array) -> bool:
        """Whether any was taken. Earlier candidates stand again, as a new term can reveal them."""
        offered = self._block(multiply(self.columns, products)) + self.candidates
        chosen = self._extend(sum(map(self._block, further), offered))
        self.products += [products[column] for column in chosen if column < len(products)]
        return bool(chosen)

    def _suspects(self) -> Array:
        """Every column, starting with those most likely to act together."""
        spread = spread_scores(self.columns, self.fit.residuals)
        by_spread = np.argsort(-spread, kind="stable")
        factors = [column for product in self.products for column in product]
        widening = by_spread[spread[by_spread] > _CLEAR_Z]
        return np.array(list(dict.fromkeys([*factors, *widening, *self.leading, *by_spread])), np.int64)
