"""Groups of relatives, by union-find on related pairs."""

import numpy as np

from contra_cli.arrays import Array
from contra_cli.jit import kernel


def family_labels(n_samples: int, pairs: Array, kinship: Array, largest: int) -> Array:
    """Label groups of relatives, joining the closest pairs first, up to `largest` people a group."""
    labels = np.arange(n_samples)
    if len(pairs):
        _join(np.ascontiguousarray(pairs[np.argsort(-kinship, kind="stable")], np.int64), largest, labels)
    return np.unique(labels, return_inverse=True)[1]


@kernel
def _join(pairs: Array, largest: int, parents: Array) -> None:
    sizes = np.ones(len(parents), np.int64)
    for k in range(len(pairs)):
        a, b = _root(parents, pairs[k, 0]), _root(parents, pairs[k, 1])
        if a != b and sizes[a] + sizes[b] <= largest:
            parents[max(a, b)] = min(a, b)
            sizes[min(a, b)] += sizes[max(a, b)]
    for person in range(len(parents)):
        parents[person] = _root(parents, person)


@kernel
def _root(parents: Array, person: int) -> int:
    while parents[person] != person:
        parents[person] = parents[parents[person]]
        person = parents[person]
    return person
