"""A gene file's rows as cells, and the checks that all three formats share."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.inputs import limits
from contra_cli.inputs.text import read_blocks
from contra_cli.wording import shown

# R writes 1e+05 and pandas 100000.0, but 100.000 may have a thousands separator.
_POSITION = r"[0-9]{1,12}(?:\.0|(?:\.[0-9]+)?[eE]\+?0?[0-9])?"
_NO_ROW = r"^(?:#|(?:track|browser)(?:\s|$)|[\s\x1a]*$)"
_SEQUENCES = r"^(?:##FASTA|>)"
_VARIANTS_HEADER = r"^(?:##fileformat=VCF|#CHROM\s+POS\s+ID)"
_FURTHEST = 1e12  # Chosen: far past the longest chromosome known, and exact as a float.


class Span(NamedTuple):
    sequence: str
    start: int
    end: int
    strand: str
    name: str
    coding: bool


@dataclass(frozen=True)
class Rows:
    path: str
    lines: Array
    cells: pa.ListArray

    def where(self, chosen: Array) -> Self:
        return type(self)(self.path, self.lines[chosen], self.cells.filter(pa.array(chosen)))

    def widths(self) -> Array:
        return pc.list_value_length(self.cells).to_numpy()

    def column(self, place: int) -> pa.Array:
        return pc.ascii_trim_whitespace(pc.list_element(self.cells, place))

    def refuse(self, faulty: Array, fault: str) -> None:
        if faulty.any():
            raise InputError(f"{self.path} line {self.lines[faulty.argmax()]} {fault}.")

    def bounds(self, place: int) -> tuple[Array, Array]:
        """The starts in this column and the ends in the next, as typed."""
        starts, ends = self._positions(place), self._positions(place + 1)
        self.refuse(starts > ends, "starts after it ends; put the lower position first, on either strand")
        return starts, ends

    def _positions(self, place: int) -> Array:
        cells = self.column(place)
        numbers = pc.cast(
            pc.if_else(matching(cells, f"^{_POSITION}$"), cells, "nan"), pa.float64()
        ).to_numpy()
        faulty = (numbers != np.floor(numbers)) | (numbers > _FURTHEST)
        if faulty.any():
            cell = shown(cells[int(faulty.argmax())].as_py())
            self.refuse(faulty, f"has {cell} for a position in column {place + 1}; write a whole number")
        return numbers.astype(np.int64)


def matching(texts: pa.Array, pattern: str) -> Array:
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)


def read_lines(path: str) -> Iterator[tuple[Array, pa.Array]]:
    """Yield (line numbers, lines) without comments and track lines, up to any sequences in FASTA."""
    for first, text in read_blocks(path, limits.GENE_LINES):
        lines = pc.ascii_ltrim(pa.array(text.replace("\xa0", " ").split("\n"), pa.string()), " ")
        if (
            first == 1 and matching(lines, _VARIANTS_HEADER).any()
        ):  # With numbers for IDs, it would pass for BED.
            raise InputError(f"{path} lists variants; give --genes a GTF, GFF3 or BED file of genes.")
        past_end = np.logical_or.accumulate(matching(lines, _SEQUENCES))
        kept = np.flatnonzero(~past_end & ~matching(lines, _NO_ROW))
        if len(kept):
            yield first + kept, lines.take(kept)
        if past_end[-1]:
            return


def split(lines: pa.Array, tabbed: bool, most: int | None = None) -> pa.ListArray:
    """Between tabs a cell may hold spaces. Otherwise only the cell after the `most` splits may."""
    if tabbed:
        return pc.split_pattern(lines, "\t")
    return pc.ascii_split_whitespace(pc.ascii_rtrim_whitespace(lines), max_splits=most)


def name_of(text: str, sequence: str, start: int, end: int) -> str:
    """A name that keeps to one cell of a table. A gene without one is named by its place."""
    name = re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text).strip()
    return f"{sequence}:{start}-{end}" if name in ("", ".") else name
