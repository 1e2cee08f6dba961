"""The types of signatures, keyed random streams, and helpers for arrays and tables of them."""

import hashlib
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np

type Array = np.ndarray[Any, np.dtype[Any]]
type OrderedMap = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]  # `map`, or a pool's


DIGITS = 6  # in result tables
MAD_TO_DEVIATION = 1.4826  # Derived: 1 / Φ⁻¹(0.75), for normal data.


class Columnar:
    """For a dataclass whose fields are arrays with a row for each of the same things."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def where(self, rows: Array | slice) -> Self:
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        columns = [vars(part) for part in parts]
        return cls(**{name: np.concatenate([part[name] for part in columns]) for name in columns[0]})


def random_stream(seed: int, *purpose: str | int) -> np.random.Generator:
    """A stream keyed by what it is for, so that no result depends on threads or on task order."""
    key = hashlib.blake2b("\0".join(map(str, (seed, *purpose))).encode(), digest_size=16).digest()
    return np.random.default_rng(int.from_bytes(key, "little"))


def first_in_each(groups: Array, *ranks: Array) -> Array:
    """For each group, in order, the index that sorts first by the ranks, none of which is NaN."""
    order = np.argsort(groups, kind="stable")
    for rank in ranks:  # Narrowing is several times faster than a sort by all the keys.
        starts, values = _run_starts(groups[order]), rank[order]
        least = np.minimum.reduceat(values, starts)
        order = order[values == least.repeat(np.diff(starts, append=len(order)))]
    return order[_run_starts(groups[order])]


def _run_starts(ordered: Array) -> Array:
    return np.flatnonzero(np.diff(ordered, prepend=ordered[:1] - 1))


def within(ordered: Array, start: int, stop: int) -> slice:
    """Where sorted values run from `start` up to `stop`."""
    return slice(*ordered.searchsorted((start, stop)))


def runs(count: int, length: int) -> list[slice]:
    """That cover so many things, each of this length but the last, and of at least 1."""
    length = max(length, 1)
    return [slice(start, min(start + length, count)) for start in range(0, count, length)]


def spread_evenly(rows: Array, most: int) -> Array:
    return rows[np.arange(most) * len(rows) // most] if len(rows) > most else rows


def whitened(rows: Array, gram: Array) -> Array:
    """Combinations of the rows that are orthonormal under their Gram matrix, less any that it lacks."""
    sizes, axes = np.linalg.eigh(gram)
    spanned = sizes > 1e-9 * sizes[-1]
    return (axes[:, spanned] / np.sqrt(sizes[spanned])).T @ rows


def union(parts: Iterable[Array]) -> Array:
    return np.unique(np.concatenate([np.zeros(0, int), *parts]))


def mid_quantiles(values: Array) -> Array:
    """Each value's place between 0 and 1, with ties at their middle."""
    _, inverse, ties = np.unique(values, return_inverse=True, return_counts=True)
    return ((np.cumsum(ties) - ties / 2) / len(values))[inverse]


def significant(values: Array) -> Array:
    """Round to the digits that tables show."""
    size = np.abs(values)
    with np.errstate(all="ignore"):
        scale = 10.0 ** (DIGITS - 1 - np.floor(np.log10(size)))
        rounded = np.where(size > 0, np.round(values * scale) / scale, values)
    # Here `scale` is no exact float.
    inexact = np.flatnonzero((size > 0) & ((size < 1e-16) | (size >= 10**DIGITS)))
    rounded[inexact] = [float(f"{value:.{DIGITS}g}") for value in values[inexact]]
    return rounded
