"""All that the method may ask of some variants held in memory.

Per-sample arguments have a value for each sample, unless they are said to be arranged: then they are in the
order of `arrange`, which suits the kernels. Tables with four entries are indexed by the names in `calls`.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genotypes.calls import DOSAGE, MISSING
from contra_cli.genotypes.twobit.lanes import from_lanes, to_lanes
from contra_cli.genotypes.twobit.products import LARGEST_INTEGER, Columns, centre_sums

__all__ = [
    "LARGEST_INTEGER",
    "Chunk",
    "Columns",
    "arrange",
    "centre_sums",
    "dosages_of",
    "restore",
    "sums_of_each",
]


def arrange(values: Array) -> Array:
    """The last axis, of samples, in float32 and reordered. It may grow by entries of 0."""
    return to_lanes(values).reshape(*np.shape(values)[:-1], -1)


def restore(arranged: Array, n_samples: int) -> Array:
    return from_lanes(arranged, n_samples)


class Chunk(Protocol):
    @property
    def n_samples(self) -> int: ...

    def __len__(self) -> int: ...

    def take(self, rows: Array) -> Chunk: ...

    def hiding(self, samples: Array) -> Chunk:
        """A copy in which the masked samples are missing."""

    def of_samples(self, samples: Array) -> Chunk:
        """A copy with the masked samples alone."""

    def without_heterozygotes(self) -> Chunk:
        """A copy in which they are missing."""

    def calls(self, rows: Array | int) -> Array:
        """Each sample's call, or the nearest to its dosage, along the last axis."""

    def hard_calls(self) -> Array:
        """For this folder's LD, kinship and .bed writer, which alone can read the result."""

    def counts(self, samples: Array | None = None) -> Array:
        """(variants, 4): how many of the masked samples have each call."""

    def dosages(self, rows: Array) -> Array | None:
        """(rows, samples), with NaN for missing; or None if the calls are all that there is."""

    def moments(self, samples: Array | None = None, counts: Array | None = None) -> tuple[Array, Array]:
        """Counts that have the dosages' sum and sum of squares, and the least variance that those leave.

        The former may be fractions, or negative. For hard calls they are `counts`, if the caller has those.
        """

    def missing_by_sample(self, groups: Array, n_groups: int) -> Array:
        """(n_groups, samples): the missing calls at the variants of each group."""

    def sum_by_sample(self, levels: Array, weights: Array) -> Array:
        """Over the variants, weight × the level of the sample's call."""

    def sums(self, columns: Columns) -> tuple[Array, Array]:
        """Over each variant's called samples, the sums of dosage × column and of the column alone."""

    def centred_sums(self, columns: Columns, means: Array) -> Array:
        """The sums of (dosage - mean) × column, where a missing call takes the mean."""

    def dot(self, values: Array, means: Array) -> Array:
        """`centred_sums` of a single column, which needs no preparation."""

    def centred(self, means: Array) -> Array:
        """(variants, samples), in float32: dosage - mean, or 0 for a missing call."""

    def combine(self, means: Array, weights: Array) -> Array:
        """(samples, k): the sum over variants of (dosage - mean) × weight, for k columns of weights."""

    def predictor(self, start: Array, rows: Array, means: Array, weights: Array) -> Array:
        """`start` plus Σ weight × centred dosage, for each sample. It uses up the arranged `start`."""

    def gram(self, rows: Array, means: Array, loadings: Array) -> Array:
        """Cross-products of the rows' centred dosages, less their `loadings` on the covariates."""

    def descend(
        self,
        *,
        rows: Array,
        levels: Array,
        penalties: Array,
        moving: Array,
        beta: Array,
        curvatures: Array,
        weights: Array,
        residuals: Array,
        change: Array,
    ) -> float:
        """One sweep of coordinate descent on a weighted, L1-penalised sum of squares.

        A term is a row with a level for each call, and dosages lie between. The last three arguments are
        arranged. It updates `beta`, `curvatures` and the predictor's `change` for the `moving` terms,
        and returns the largest step, as a gradient.
        """


def sums_of_each(chunk: Chunk, parts: Sequence[Columns]) -> list[tuple[Array, Array]]:
    """`Chunk.sums` of each. One product fills the vectors, and takes a column that they share once."""
    if len(parts) == 1:
        return [chunk.sums(parts[0])]
    columns, places = Columns.joined(parts)
    weighted, plain = chunk.sums(columns)
    return [(weighted.take(own, axis=1), plain.take(own, axis=1)) for own in places]


def dosages_of(chunk: Chunk) -> Array:
    """(variants, samples), with NaN for missing."""
    rows = np.arange(len(chunk))
    if (dosages := chunk.dosages(rows)) is not None:
        return dosages
    return np.where(np.arange(4) == MISSING, np.nan, DOSAGE)[chunk.calls(rows)]
