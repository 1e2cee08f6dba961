"""LD pruning by the rule of PLINK's --indep-pairwise, scanning forward."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genotypes.ld import PairTable, is_correlated
from contra_cli.genotypes.view import Genotypes
from contra_cli.gwas.cohort.sample_qc import KeptSamples
from contra_cli.gwas.cohort.variant_qc import Passed
from contra_cli.gwas.parts import Part
from contra_cli.jit import kernel
from contra_cli.observations import FEMALE, MALE, Kind

log = logging.getLogger(__name__)

_TIE = 1 + 2.0**-44
_READ_AHEAD = 1024
_YIELDING = 1e-6  # scales a frequency to below any other
# Chosen, so that PCs and kinship rest on sure variants:
_MOST_DOUBT = 0.02
_DOUBTFUL = 1e-3  # scales the frequency of one with more


@dataclass(frozen=True)
class Pruning:
    window: int
    in_base_pairs: bool  # or else in variants
    step: int
    r2: float


def prune_sequences(
    part: Part,
    groups: list[Array],
    passed: Passed,
    kept: KeptSamples,
    pruning: Pruning,
    preferred: Array | None,
) -> Array:
    """The mask of a group's variants that stay. A `preferred` candidate never yields to one that is not."""
    priority = np.where(passed.doubt > _MOST_DOUBT, _DOUBTFUL, 1) * passed.founder_maf
    if preferred is not None:
        priority = np.where(preferred[passed.rows], priority, priority * _YIELDING)
    staying = [np.zeros(0, bool)]
    for kind, alike in groupby(
        passed.sites.spans(groups[part.number]), lambda span: int(passed.sites.kind[span.start])
    ):
        spans = list(alike)
        reader = _TableReader(passed.genotypes, kept.founders, Kind(kind), stop=spans[-1].stop)
        staying += [
            _prune_chromosome(
                read_table=partial(reader.read, span.start),
                chunk_rows=passed.genotypes.chunk_rows,
                positions=passed.positions[span],
                frequencies=priority[span],
                pruning=pruning,
            )
            for span in spans
        ]
    return np.concatenate(staying)


def join_pruned(staying: Sequence[Array]) -> Array:
    """The passed variants that stay."""
    rows = np.flatnonzero(np.concatenate(list(staying)))
    log.info("LD pruning keeps %s variants.", f"{len(rows):,}")
    return rows


class _TableReader:
    """Pair tables of one kind of chromosome, in rising order. It reads ahead, for short scaffolds."""

    def __init__(self, genotypes: Genotypes, founders: Array, kind: Kind, stop: int) -> None:
        self._genotypes = genotypes
        self._kind = kind
        self._stop = stop
        # As in PLINK: on X, everyone but the males counts twice; Y leaves out females; MT is haploid.
        copies = {
            Kind.X: [founders, founders & (genotypes.sex != MALE)],
            Kind.Y: [founders & (genotypes.sex != FEMALE)],
        }
        self._masks = copies.get(kind, [founders])
        self._first = 0
        self._table = PairTable(np.empty(0), np.empty(0))

    def read(self, offset: int, rows: slice) -> PairTable:
        start, stop = offset + rows.start, offset + rows.stop
        if stop > self._first + len(self._table.sums):
            chunk = self._genotypes.read(slice(start, max(stop, min(start + _READ_AHEAD, self._stop))))
            if self._kind == Kind.MT:
                chunk = chunk.without_heterozygotes()
            self._table = PairTable.of([chunk if mask.all() else chunk.hiding(~mask) for mask in self._masks])
            self._first = start
        return self._table.where(slice(start - self._first, stop - self._first))


def _prune_chromosome(
    read_table: Callable[[slice], PairTable],
    chunk_rows: int,
    positions: Array,
    frequencies: Array,
    pruning: Pruning,
) -> Array:
    """The mask of variants that stay. `frequencies` are of the minor allele, and 0 where nothing varies."""
    n = len(positions)
    if pruning.in_base_pairs:
        ends = np.searchsorted(positions, positions + pruning.window, "right")
    else:
        ends = (np.arange(n) + pruning.window).clip(max=n)
    removed = frequencies <= 0
    unchecked = np.arange(1, n + 1)  # Each variant has been compared with those before this one.
    start = 0
    while start < n:
        stop = max(min(start + chunk_rows, n), ends[min(start + chunk_rows // 2, n - 1)])
        start = _slide(
            table=read_table(slice(start, stop)),
            first=start,
            ends=ends,
            step=pruning.step,
            in_base_pairs=pruning.in_base_pairs,
            major=1 - frequencies,
            threshold=pruning.r2,
            removed=removed,
            unchecked=unchecked,
        )
    return ~removed


@kernel
def _slide(
    table: PairTable,
    first: int,
    ends: Array,
    step: int,
    in_base_pairs: bool,
    major: Array,
    threshold: float,
    removed: Array,
    unchecked: Array,
) -> int:
    """Settle every window that the table covers, and return the start of the next."""
    n = len(ends)
    start = first
    while ends[start] <= first + len(table.sums):
        end = ends[start]
        while _resolve_conflicts(table, first, start, end, major, threshold, removed, unchecked):
            pass
        if end == n:
            return n
        start += step
        while in_base_pairs and start < end and ends[start] == end:
            start += 1
    return start


@kernel
def _resolve_conflicts(
    table: PairTable,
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
            if is_correlated(table, a - first, b - first, threshold * _TIE):
                removed[a if major[a] > major[b] * _TIE else b] = any_removed = True
                break
    return any_removed
