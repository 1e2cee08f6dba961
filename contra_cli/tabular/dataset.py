"""A table of features and its response, as the models see them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from contra_cli.arrays import Array, mid_quantiles
from contra_cli.errors import InputError
from contra_cli.inference.ranks import normal_scores
from contra_cli.tabular.frame_layout import FrameLayout
from contra_cli.tabular.groups import Groups
from contra_cli.tabular.offers import Candidates

# Chosen; checked on the tables of benchmarks/tables.py.
_CURVE_DEGREE = 5
_NEAR_ZERO = 0.25  # standard deviations from the mean


def standardised(values: Array) -> Array:
    deviations = values.std(axis=0)
    return (values - values.mean(axis=0)) / np.where(deviations > 0, deviations, 1)


@dataclass(frozen=True)
class Features:
    values: Array  # (samples, features), with nothing missing
    nominal: Array  # (features,), true where the values are codes 0, 1, ... of unordered labels
    group_labels: Array | None = None  # (samples,), equal where rows are one person's
    layout: FrameLayout | None = None  # if they came as a DataFrame

    @classmethod
    def numeric(cls, values: Array, group_labels: Array | None = None) -> Features:
        return cls(values, np.zeros(values.shape[1], bool), group_labels)

    def standardised(self) -> Features:
        """At unit spread. A zero that lies among the values stays, as their signs may matter."""
        spans_zero = (self.values.min(axis=0) < 0) & (self.values.max(axis=0) > 0)
        origins = np.where(spans_zero, 0, self.values.mean(axis=0))
        deviations = self.values.std(axis=0)
        scaled = (self.values - origins) / np.where(deviations > 0, deviations, 1)
        return replace(self, values=np.where(self.nominal, self.values, scaled))

    def as_given(self, values: Array) -> Any:
        """Rows like those of `values`, in the form that the user gave."""
        return self.layout.decode(values) if self.layout else values

    @cached_property
    def groups(self) -> Groups:
        return Groups.of(np.arange(len(self.values)) if self.group_labels is None else self.group_labels)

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
    def factors(self) -> Array:
        """`design`'s columns as centred rows. A zero near its feature's mean stays, as signs may matter."""
        means, deviations = self.values.mean(axis=0), self.values.std(axis=0)
        keeps_zero = (np.abs(means) < _NEAR_ZERO * deviations) & ~self.nominal
        offsets = np.divide(means, deviations, out=np.zeros(len(means)), where=keeps_zero)
        return np.ascontiguousarray((standardised(self.design) + offsets[self.owners]).T)

    @cached_property
    def gram(self) -> Array:
        """Of `design`'s rows, if they are fewer than its columns, and otherwise of those."""
        design = self.design
        return design @ design.T if len(design) < design.shape[1] else design.T @ design

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        """The left singular vectors and squared singular values of `design`, on one row of each group."""
        axes, sizes, _ = np.linalg.svd(self.design[self.groups.first_rows()], full_matrices=False)
        return axes, sizes**2

    @cached_property
    def curves(self) -> tuple[Candidates, Array]:
        """`design` beside smooth transforms of the numeric features, and the feature behind each column."""
        columns = [self.design]
        owners = [self.owners]
        for j in np.flatnonzero(~self.nominal):
            column = self.values[:, j]
            if (n_values := len(np.unique(column))) > 2:
                degree = min(_CURVE_DEGREE, n_values - 1)
                polynomials = np.polynomial.legendre.legvander(2 * mid_quantiles(column) - 1, degree)
                columns.append(np.column_stack([normal_scores(column), polynomials[:, 1:]]))
                owners.append(np.full(degree + 1, j))
        return Candidates.of(np.hstack(columns), self.groups), np.concatenate(owners)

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
    labels: Array | None = None  # each code's class, as the user gave it

    @classmethod
    def of(cls, values: Array, labels: bool) -> Response:
        """Labels and any two values are classes. Other numbers are quantities."""
        distinct, codes = np.unique(values, return_inverse=True)
        if len(distinct) < 2:
            raise InputError("The target has one class or value only, so nothing can predict it.")
        if labels or len(distinct) == 2:
            return cls(codes, len(distinct), distinct)
        return cls(values.astype(np.float64), 0)

    def as_given(self, values: Array) -> Array:
        return values if self.labels is None else self.labels[values]

    def standardised(self) -> Response:
        return self if self.n_classes else Response(standardised(self.values), 0)

    @cached_property
    def targets(self) -> Array:
        """What predictions estimate: the number, or an indicator for each class but the first."""
        if not self.n_classes:
            return self.values[:, None].astype(np.float64)
        return (self.values[:, None] == np.arange(1, self.n_classes)).astype(np.float64)
