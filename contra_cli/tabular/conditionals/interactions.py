"""Searches the products of several columns for those that match a fit's residuals."""

import math
from itertools import combinations

import numpy as np

from contra_cli.arrays import Array

Product = tuple[int, ...]  # the columns that are multiplied

# These bound the time, and are chosen.
_SEARCHED = {2: 500, 3: 64, 4: 24}  # columns that are searched in full, by the number of factors
_BEST = 10  # products that each search offers
_BLOCK_ROWS = 2048


def parts_of(products: list[Product]) -> list[Product]:
    """The products with one factor fewer."""
    parts = (part for product in products for part in combinations(product, len(product) - 1))
    return [part for part in dict.fromkeys(parts) if len(part) > 1]


def multiply(columns: Array, products: list[Product]) -> Array:
    multiplied = np.empty((len(products), len(columns)))
    for row, product in zip(multiplied, products, strict=True):
        row[:] = columns[:, product].prod(axis=1)
    return multiplied.T


def spread_scores(columns: Array, residuals: Array) -> Array:
    """A z-score for how the residuals widen with each column's size, as they do with a missed factor's."""
    spread = np.abs(residuals).sum(axis=1)
    sizes = np.abs(columns)
    scales = spread.std() * sizes.std(axis=0) * np.sqrt(len(spread))
    return np.abs((spread - spread.mean()) @ sizes) / np.where(scales > 1e-9, scales, np.inf)


def count_products(width: int) -> int:
    """How many `best_products` searches among this many columns."""
    return sum(math.comb(min(width, most), n_factors) for n_factors, most in _SEARCHED.items())


def best_products(columns: Array, residuals: Array, order: Array) -> list[Product]:
    """Of two to four factors, which no factor need reveal alone. `order` has the likeliest columns first."""
    found: list[Product] = []
    for n_factors, width in _SEARCHED.items():
        searched = order[:width]
        left = _all_products(len(searched), n_factors // 2)
        right = _all_products(len(searched), n_factors - n_factors // 2)
        scores = _scores(columns[:, searched], left, right, residuals)
        scores[left[:, -1, None] >= right[:, 0]] = 0  # Each product once, with its factors in order
        for i, j in zip(*np.unravel_index(_largest(scores), scores.shape), strict=True):
            found.append(tuple(sorted(searched[[*left[i], *right[j]]].tolist())))
    return found


def best_extensions(columns: Array, residuals: Array, products: list[Product]) -> list[Product]:
    """Products with one more factor, which may be one that they have."""
    width = columns.shape[1]
    extended = np.hstack([columns, multiply(columns, products)])
    singles = _all_products(extended.shape[1], 1)
    scores = _scores(extended, singles[width:], singles[:width], residuals)
    best = zip(*np.unravel_index(_largest(scores), scores.shape), strict=True)
    return [tuple(sorted((*products[product], int(column)))) for product, column in best]


def _all_products(width: int, n_factors: int) -> Array:
    return np.array(list(combinations(range(width), n_factors)), np.int64).reshape(-1, n_factors)


def _scores(columns: Array, left: Array, right: Array, residuals: Array) -> Array:
    """The sum of squares that each product in `left`, times each in `right`, explains."""
    matches = np.zeros((residuals.shape[1], len(left), len(right)))
    sizes = np.zeros((len(left), len(right)))
    for start in range(0, len(columns), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        block = np.ascontiguousarray(columns[rows].T, np.float32)  # Single precision is enough to rank.
        first = block[left].prod(axis=1)
        second = block[right].prod(axis=1)
        sizes += first**2 @ (second**2).T
        for match, residual in zip(matches, residuals[rows].T.astype(np.float32), strict=True):
            match += (first * residual) @ second.T
    return (matches**2).sum(axis=0) / sizes.clip(1e-9)


def _largest(scores: Array) -> Array:
    """Flat indices."""
    positive = np.flatnonzero(scores > 0)
    if len(positive) <= _BEST:
        return positive
    return positive[np.argpartition(-scores.ravel()[positive], _BEST)[:_BEST]]
