"""Least squares that takes its columns one at a time, or a block at a time."""

import numpy as np

from contra_cli.arrays import Array
from contra_cli.tabular.groups import Groups
from contra_cli.tabular.offers import Candidates

# These bound the time and the overfitting. Chosen; checked on benchmarks/tables.py.
_SAMPLES_PER_TERM = 8
_MAX_TERMS = 80
_MAX_PASSED_OVER = 20
_SPANNED = 1e-9  # A column with less than this share of its size left is rounding error.
_EXACT = 1e-20  # and so is a residual variance below this.


class ForwardSearch:
    """Forward stepwise least squares. Unlike matching pursuit it sees what a near-duplicate adds."""

    def __init__(self, targets: Array, groups: Groups) -> None:
        self.groups = groups
        self.targets = (targets - targets.mean(axis=0)) / targets.std(axis=0).clip(np.finfo(float).tiny)
        self.residuals = self.targets.copy()
        self.basis = np.full((len(targets), 1), len(targets) ** -0.5)
        self.steps_left = min(_MAX_TERMS, len(targets) // _SAMPLES_PER_TERM)
        self.cut_short = False  # Whether a column that deserved a place found none.

    @property
    def fitted(self) -> Array:
        return self.targets - self.residuals

    @property
    def residual_correlation(self) -> float:
        """Between two rows of a group."""
        return float(self.groups.correlations(self.residuals).max())

    @property
    def variances(self) -> Array:
        """Of each target's residuals, allowing for the terms fitted."""
        return _variances(self.residuals, self.basis.shape[1])

    def extend(
        self, candidates: Array | Candidates, searched: int = 0, least_support: float = 0
    ) -> list[int]:
        """Add columns while the best beats what chance gives among so many, and return their indices.

        `searched` counts further columns that the candidates were picked from. A column is passed over
        if its gain rests on fewer than `least_support` independent samples.
        """
        if not isinstance(candidates, Candidates):
            candidates = Candidates.of(candidates, self.groups)
        sizes, correlations = candidates.sizes, candidates.correlations
        along, matches = np.split(
            candidates.products(np.c_[self.basis, self.residuals].T), [self.basis.shape[1]]
        )
        unexplained = sizes - (along**2).sum(axis=0)
        threshold = _largest_by_chance(len(candidates) + searched, self.residuals.shape[1])
        if searched:  # Correlated targets count a chance gain twice, which matters among so many.
            threshold *= np.linalg.norm(self._target_correlations(), 2)
        chosen: list[int] = []
        passed_over = 0
        while len(candidates) and passed_over < _MAX_PASSED_OVER:
            gains = self._precisions() @ matches**2
            gains /= np.where(unexplained > _SPANNED * sizes, unexplained, np.inf)
            gains /= self.groups.design_effect(correlations * self.residual_correlation)
            best = int(gains.argmax())
            if gains[best] < threshold:
                break
            direction = self._unexplained(candidates.column(best))
            direction /= np.linalg.norm(direction)
            if least_support and self._supports(direction[:, None]).max() < least_support:
                unexplained[best] = 0
                passed_over += 1
                continue
            if not self.steps_left:
                self.cut_short = True
                break
            overlaps = candidates.products(direction)
            unexplained -= overlaps**2
            matches -= np.outer(direction @ self.residuals, overlaps)
            self.add(direction[:, None])
            self.steps_left -= 1
            chosen.append(best)
        return chosen

    def directions(self, block: Array) -> Array:
        """Orthonormal columns that span what a block adds to the basis."""
        unexplained = self._unexplained(block)
        sizes, axes = np.linalg.eigh(unexplained.T @ unexplained)
        new = sizes > _SPANNED * (block**2).sum(axis=0).max(initial=0)
        return unexplained @ (axes[:, new] / np.sqrt(sizes[new]))

    def evidence(self, directions: Array) -> float:
        """How far their joint gain exceeds chance, in standard deviations of its chi-squared law."""
        freedom = directions.shape[1] * self.residuals.shape[1]
        if not freedom:
            return 0.0
        gain = self._supports(directions).sum()
        variance = 2 * directions.shape[1] * (self._target_correlations() ** 2).sum()
        return float((gain - freedom) / np.sqrt(variance))

    def variance_with(self, block: Array) -> float:
        """The sum of `variances`, if the block were added."""
        directions = self.directions(block)
        residuals = self.residuals - directions @ (directions.T @ self.residuals)
        return float(_variances(residuals, self.basis.shape[1] + directions.shape[1]).sum())

    def add(self, directions: Array) -> None:
        self.residuals -= directions @ (directions.T @ self.residuals)
        self.basis = np.hstack([self.basis, directions])

    def _supports(self, directions: Array) -> Array:
        """(targets, directions): squared scores over their variances of White (1980, Econometrica 48:817).

        By chance each is chi-squared, whatever the residuals' spread. It is k if k groups give it equally.
        """
        scores = np.array([self.groups.sums(directions * residual[:, None]) for residual in self.residuals.T])
        return scores.sum(axis=1) ** 2 / (scores**2).sum(axis=1).clip(_EXACT)

    def _target_correlations(self) -> Array:
        """Between the targets' residuals."""
        units = self.residuals / np.linalg.norm(self.residuals, axis=0).clip(_EXACT)
        correlations = units.T @ units
        np.fill_diagonal(correlations, 1)
        return correlations

    def _precisions(self) -> Array:
        variances = self.variances
        return np.where(variances > _EXACT, 1 / variances.clip(_EXACT), 0)

    def _unexplained(self, columns: Array) -> Array:
        return columns - self.basis @ (self.basis.T @ columns)


def _variances(residuals: Array, n_terms: int) -> Array:
    return (residuals**2).sum(axis=0) / max(len(residuals) - n_terms, 1)


def _largest_by_chance(count: int, freedom: int) -> float:
    """About the largest of so many chi-squared values.

    With one degree of freedom it is the 2 log p of Foster and George (1994, Annals of Statistics 22:1947).
    The others add the tail bound of Laurent and Massart (2000, Annals of Statistics 28:1302).
    """
    log_count = np.log(count + 1)
    further = freedom - 1
    return 2 * log_count + further + 2 * np.sqrt(further * log_count)
