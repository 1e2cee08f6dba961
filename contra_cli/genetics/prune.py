"""LD pruning by the rule of PLINK's --indep-pairwise, scanning forward."""

from collections.abc import Callable

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genetics.ld import pair_sums
from contra_cli.jit import kernel

_TIE = 1 + 2.0**-44


def prune_chromosome(
    read_planes: Callable[[slice], Array],
    chunk_rows: int,
    positions: Array,
    frequencies: Array,
    window: tuple[int, bool],
    step: int,
    threshold: float,
) -> Array:
    """The mask of variants that stay. `frequencies` are of the minor allele, and 0 where nothing varies."""
    n = len(positions)
    size, in_base_pairs = window
    ends = np.searchsorted(positions, positions + size, "right") if in_base_pairs else np.arange(n) + size
    ends = ends.clip(max=n)
    removed = frequencies <= 0
    unchecked = np.arange(1, n + 1)  # Each variant has been compared with those before this one.
    start = 0
    while start < n:
        stop = max(min(start + chunk_rows, n), ends[min(start + chunk_rows // 2, n - 1)])
        planes = read_planes(slice(start, stop))
        start = _slide(
            planes, start, ends, step, in_base_pairs, 1 - frequencies, threshold, removed, unchecked
        )
    return ~removed


@kernel
def _slide(
    planes: Array,
    first: int,
    ends: Array,
    step: int,
    in_base_pairs: bool,
    major: Array,
    threshold: float,
    removed: Array,
    unchecked: Array,
) -> int:
    """Settle every window that the planes cover, and return the start of the next."""
    n = len(ends)
    start = first
    while ends[start] <= first + len(planes):
        end = ends[start]
        while _resolve_conflicts(planes, first, start, end, major, threshold, removed, unchecked):
            pass
        if end == n:
            return n
        start += step
        while in_base_pairs and start < end and ends[start] == end:
            start += 1
    return start


@kernel
def _resolve_conflicts(
    planes: Array,
    first: int,
    start: int,
    end: int,
    major: Array,
    threshold: float,
    removed: Array,
    unchecked: Array,
) -> bool:
    """Give each variant of the window its next conflict, if any. The order decides which variants stay."""
    any_removed = False
    for a in range(start, end):
        while unchecked[a] < end and not removed[a]:
            b = unchecked[a]
            unchecked[a] += 1
            if removed[b]:
                continue
            n, sum_a, sum_b, squares_a, squares_b, product = pair_sums(planes, a - first, b - first)
            covariance = float(n * product - sum_a * sum_b)
            variances = float(n * squares_a - sum_a**2) * float(n * squares_b - sum_b**2)
            if covariance**2 > threshold * _TIE * variances:
                removed[a if major[a] > major[b] * _TIE else b] = any_removed = True
                break
    return any_removed
