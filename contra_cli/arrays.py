"""The types of signatures, keyed random streams and array helpers."""

import hashlib
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
OrderedMap: TypeAlias = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]  # `map`, or a pool's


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


def whitened(rows: Array, gram: Array) -> Array:
    """Combinations of the rows that are orthonormal under their Gram matrix, less any that it lacks."""
    sizes, axes = np.linalg.eigh(gram)
    spanned = sizes > 1e-9 * sizes[-1]
    return (axes[:, spanned] / np.sqrt(sizes[spanned])).T @ rows
