"""The genes on the data's chromosomes, and which of them lie at a span."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.inputs.chromosomes import counterparts, describe
from contra_cli.inputs.gene_files.reading import read_gene_file
from contra_cli.transcript import report
from contra_cli.wording import counted, listed

log = logging.getLogger(__name__)

_UNTESTED = ("unplaced", "Y", "MT")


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
    """The genes of all the files that lie on `chromosomes`, the names in the genotype data."""
    names = list(chromosomes)
    codes, kinds = describe(names, autosomes)
    ordered = [name for _, name in sorted(zip(codes, names, strict=True))]
    spans = _merged(pd.concat([_read_on(path, ordered, autosomes) for path in paths]))
    spans = spans.sort_values(["chromosome", "start", "end", "name", "strand"], ignore_index=True)
    spans["chromosome"] = np.array(ordered, object)[spans["chromosome"]]
    table = spans.rename(columns={"chromosome": "CHROM"}).rename(columns=str.upper)

    covered = set(table["CHROM"].unique())
    log.info("Read %s on %s.", counted(len(table), "gene"), counted(len(covered), "chromosome"))
    tested = [name for name, kind in zip(names, kinds, strict=True) if kind not in _UNTESTED]
    if bare := [name for name in tested if name not in covered]:
        message = f"--genes has no gene on {len(bare):,} of {counted(len(tested), 'chromosome')}"
        report(log, f"{message}: {listed(bare)}.", warn=True)
    return Genes(table[["CHROM", "START", "END", "STRAND", "NAME", "CODING"]])


def _read_on(path: str, names: list[str], autosomes: int | None) -> pd.DataFrame:
    """A file's spans, each with its chromosome's place in `names`."""
    spans, aliases = read_gene_file(path)
    sequences = defaultdict(list)  # The data may use an accession, or the name that it stands for.
    for sequence, alias in aliases.items():
        for name in {sequence, alias}:
            sequences[name].append(sequence)
    pairs = [
        (place, sequence)
        for place, others in enumerate(counterparts(names, list(sequences), autosomes))
        for other in others
        for sequence in sequences[other]
    ]
    if not pairs:
        remedy = "rename them to match"
        if any(re.match(r"NC_\d", alias) for alias in aliases.values()):
            remedy = "give NCBI's GFF3, which names them"
        raise InputError(
            f"{path} shares no chromosome with the data: it has {listed(list(aliases.values()), 3)}, and "
            f"the data have {listed(names, 3)}; check the species, or {remedy}."
        )
    spans["strand"] = spans["strand"].where(spans["strand"].isin(["+", "-"]), ".")
    return spans.merge(pd.DataFrame(pairs, columns=["chromosome", "sequence"]), on="sequence")


def _merged(spans: pd.DataFrame) -> pd.DataFrame:
    """Spans of one name and strand are one gene where they overlap. Copies elsewhere stay apart."""
    keys = ["chromosome", "name", "strand"]
    spans = spans.sort_values([*keys, "start"], ignore_index=True)
    gene = spans.groupby(keys, sort=False).ngroup()
    reach = spans["end"].groupby(gene).cummax()
    is_new = (gene != gene.shift()) | (spans["start"] > reach.shift())
    ways = dict.fromkeys([*keys, "start"], "first") | {"end": "max", "coding": "any"}
    return spans.groupby(is_new.cumsum()).agg(ways)
