"""The genes on the data's chromosomes, and which of them lie at a span."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.inputs.chromosomes import canonical


class _Chromosome(NamedTuple):
    """Its genes, by start."""

    rows: Array
    starts: Array
    ends: Array
    reach: Array
    """The furthest end so far. Unlike the ends it is sorted, so it can be searched."""
    coding: Array
    names: Array

    def overlapping(self, start: int, end: int) -> Array:
        first, last = self.reach.searchsorted(start), self.starts.searchsorted(end, "right")
        return first + np.flatnonzero(self.ends[first:last] >= start)

    def gap(self, start: int, end: int) -> int:
        """To the nearest gene, from a span that overlaps none."""
        after = self.starts.searchsorted(end, "right")
        gaps = [start - self.reach[after - 1]] if after else []
        return int(min([*gaps, *self.starts[after : after + 1] - end]))

    def names_from(self, position: int, genes: Array) -> list[str]:
        """Nearest first, then protein-coding first."""
        distances = np.maximum(self.starts[genes] - position, position - self.ends[genes]).clip(min=0)
        names = self.names[genes[np.lexsort((~self.coding[genes], distances))]]
        # Commas part the genes of a list, so one within a name is written as GFF3 writes it.
        return [name.replace(",", "%2C") for name in dict.fromkeys(names)]


@dataclass(frozen=True, eq=False)
class Genes:
    table: pd.DataFrame
    """CHROM as the genotypes spell it, START and END (from 1, inclusive), STRAND, NAME and CODING; sorted."""

    @cached_property
    def _chromosomes(self) -> dict[str, _Chromosome]:
        starts, ends = (self.table[column].to_numpy(np.int64) for column in ("START", "END"))
        coding, names = self.table["CODING"].to_numpy(bool), self.table["NAME"].to_numpy(object)
        chromosomes = {}
        for name, unsorted in self.table.groupby("CHROM").indices.items():
            rows = unsorted[np.argsort(starts[unsorted], kind="stable")]
            reach = np.maximum.accumulate(ends[rows])
            chromosomes[name] = _Chromosome(rows, starts[rows], ends[rows], reach, coding[rows], names[rows])
        return chromosomes

    def between(self, chromosome: str, start: int, end: int) -> pd.DataFrame:
        """The rows that overlap start..end, with their index."""
        own = self._chromosomes.get(chromosome)
        return self.table.take([] if own is None else own.rows[own.overlapping(start, end)])

    def describe(self, chromosome: str, start: int, end: int, position: int) -> str | None:
        """The genes that overlap start..end, nearest to `position` first; or else like NAME(1234bp)."""
        own = self._chromosomes.get(chromosome)
        if own is None:
            return None
        if len(inside := own.overlapping(start, end)):
            return ",".join(own.names_from(position, inside))
        gap = own.gap(start, end)
        nearest = own.overlapping(start - gap, end + gap)
        return f"{own.names_from(position, nearest)[0]}({gap}bp)"


def read_genes(paths: Sequence[str], chromosomes: Sequence[str], autosomes: int | None) -> Genes:
    """Read the gene rows of GTF files."""
    spelled = {canonical(name): name for name in chromosomes}
    rows = pd.concat(pd.read_csv(path, sep="\t", comment="#", header=None, dtype=str) for path in paths)
    rows = rows[rows[2] == "gene"]
    table = pd.DataFrame(
        {
            "CHROM": rows[0].map(canonical).map(spelled),
            "START": rows[3].astype(int),
            "END": rows[4].astype(int),
            "STRAND": rows[6],
            "NAME": rows[8].str.extract('gene_name "([^"]*)"')[0],
            "CODING": True,
        }
    ).dropna()
    if table.empty:
        raise InputError(f"{paths[0]} shares no chromosome with the data; check that it is the right file.")
    return Genes(table.sort_values(["CHROM", "START", "END"], ignore_index=True))
