"""The array type of signatures, keyed random streams and two array helpers."""

import hashlib
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]


def random_stream(seed: int, *purpose: str | int) -> np.random.Generator:
    """A stream keyed by what it is for, so that no result depends on threads or on task order."""
    key = hashlib.blake2b("\0".join(map(str, (seed, *purpose))).encode(), digest_size=16).digest()
    return np.random.default_rng(int.from_bytes(key, "little"))


def first_in_each(groups: Array, *ranks: Array) -> Array:
    """For each group, in order, the index that sorts first by the ranks."""
    order = np.lexsort((*ranks[::-1], groups))
    return order[np.unique(groups[order], return_index=True)[1]]


def whitened(rows: Array, gram: Array) -> Array:
    """Combinations of the rows that are orthonormal under their Gram matrix, less any that it lacks."""
    sizes, axes = np.linalg.eigh(gram)
    spanned = sizes > 1e-9 * sizes[-1]
    return (axes[:, spanned] / np.sqrt(sizes[spanned])).T @ rows
