"""A table of features and its response, as the models see them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from contra_cli.arrays import Array
from contra_cli.errors import InputError

_CURVE_DEGREE = 5


def _standardised(values: Array) -> Array:
    deviations = values.std(axis=0)
    return (values - values.mean(axis=0)) / np.where(deviations > 0, deviations, 1)


def _quantiles(column: Array) -> Array:
    """Each value's place between 0 and 1, with ties at their middle."""
    _, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
    return (counts.cumsum() - counts / 2)[codes] / len(column)


def normal_scores(column: Array) -> Array:
    return ndtri(_quantiles(column))


@dataclass(frozen=True)
class Features:
    values: Array  # (samples, features), with nothing missing
    nominal: Array  # (features,), true where the values are codes 0, 1, ... of unordered labels

    @classmethod
    def numeric(cls, values: Array) -> "Features":
        return cls(values, np.zeros(values.shape[1], bool))

    def standardised(self) -> "Features":
        return Features(np.where(self.nominal, self.values, _standardised(self.values)), self.nominal)

    @cached_property
    def widths(self) -> Array:
        """Each feature's number of columns in `design`."""
        return np.where(self.nominal, self.values.max(axis=0) + 1, 1).astype(np.int64)

    @cached_property
    def owners(self) -> Array:
        """The feature behind each column of `design`."""
        return np.repeat(np.arange(len(self.widths)), self.widths)

    @cached_property
    def design(self) -> Array:
        """Standardised numbers, and an indicator for each label."""
        return np.hstack([self.encode(j, column) for j, column in enumerate(self.values.T)])

    @cached_property
    def curves(self) -> tuple[Array, Array]:
        """`design` beside smooth transforms of the numeric features, and the feature behind each column."""
        columns, owners = [self.design], [self.owners]
        for j in np.flatnonzero(~self.nominal):
            column = self.values[:, j]
            if (n_values := len(np.unique(column))) > 2:
                degree = min(_CURVE_DEGREE, n_values - 1)
                polynomials = np.polynomial.legendre.legvander(2 * _quantiles(column) - 1, degree)
                columns.append(np.column_stack([normal_scores(column), polynomials[:, 1:]]))
                owners.append(np.full(degree + 1, j))
        return np.hstack(columns), np.concatenate(owners)

    def encode(self, feature: int, values: Array) -> Array:
        """The feature's columns of `design` at these values, on a new last axis."""
        if self.nominal[feature]:
            return (values[..., None] == np.arange(self.widths[feature])).astype(np.float64)
        column = self.values[:, feature]
        return (values[..., None] - column.mean()) / (column.std() or 1.0)

    def others(self, feature: int) -> Array:
        """`design` with the feature's own columns set to zero."""
        return self.design * (self.owners != feature)


@dataclass(frozen=True)
class Response:
    values: Array  # numbers, or class codes 0, 1, ...
    n_classes: int  # 0 if quantitative

    @classmethod
    def of(cls, values: Array, labels: bool) -> "Response":
        """Labels and any two values are classes. Other numbers are quantities."""
        distinct, codes = np.unique(values, return_inverse=True)
        if len(distinct) < 2:
            raise InputError("The target has one class or value only, so nothing can predict it.")
        return (
            cls(codes, len(distinct)) if labels or len(distinct) == 2 else cls(values.astype(np.float64), 0)
        )

    def standardised(self) -> "Response":
        return self if self.n_classes else Response(_standardised(self.values), 0)

    @cached_property
    def targets(self) -> Array:
        """What predictions estimate: the number, or an indicator for each class but the first."""
        if not self.n_classes:
            return self.values[:, None].astype(np.float64)
        return (self.values[:, None] == np.arange(1, self.n_classes)).astype(np.float64)
