"""The one reader of delimited text."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.inputs import limits
from contra_cli.inputs.columns import Column, decimal_marks
from contra_cli.inputs.delimiters import PADDING, WHITESPACE, choose_delimiter, split_line
from contra_cli.inputs.text import check_size, is_file, read_blocks
from contra_cli.wording import counted, listed

log = logging.getLogger(__name__)

_HEAD_LINES = 30
_BLANK = ' \t\xa0",;|\x1a'


@dataclass(frozen=True)
class Table:
    path: str
    names: list[str]
    """Every column's name: from the header, without a leading #, or else "1", "2" and so on."""
    has_header: bool
    columns: dict[str, Column]
    """The columns that were kept, in the file's order."""
    lines: Array
    preamble: list[str]
    """The ## lines at the top."""

    def __len__(self) -> int:
        return len(self.lines)


class EmptyFileError(InputError):
    """A file with no rows, which some callers allow."""


HeaderFinder = Callable[[list[list[str]]], int | None]
"""From the cells of a table's first lines to the place of its header among them."""


def first_line_that(is_header: Callable[[list[str]], bool]) -> HeaderFinder:
    return lambda head: next((row for row, cells in enumerate(head) if is_header(cells)), None)


_FIRST_OF_SEVERAL_CELLS = first_line_that(lambda cells: sum(map(bool, cells)) > 1)


def read_table(
    path: str | Path,
    *,
    find_header: HeaderFinder = _FIRST_OF_SEVERAL_CELLS,
    keep: Callable[[list[str], bool], Sequence[str]] | None = None,
    corner: str = "",
    plink_layout: bool = False,
    rows: limits.Limit = limits.SAMPLES,
) -> Table:
    """Read a table split by tabs, spaces, commas or semicolons; plain, gzip or zstd; in UTF-8.

        table = read_table("data.csv")
        table.names                    # the header
        column = table.columns["age"]
        column.text()                  # the cells as typed, less quotes and padding
        column.missing()               # which are empty, NA, nan and the like
        column.is_number()             # which are numbers, to tell a numeric column from labels
        column.numbers()               # float64, NaN if missing; takes decimal commas; refuses words
        column.refuse(mask, "is ...")  # an InputError that names the first such cell and its line

    What is above the header is skipped. Blank rows and columns without a name are left out, but `corner`
    names a first column that has none, as row names do.
    `keep(names, has_header)` picks the columns to hold in memory. With `plink_layout`, any
    whitespace separates cells and quotes are ordinary characters.
    """
    preamble: list[str] = []
    blocks = _filled_lines(path, rows, preamble)
    first = next(blocks, None)
    if first is None:
        raise EmptyFileError(f"{path} is empty; check that it is the right file.")
    numbers, lines = first
    head = lines[:_HEAD_LINES].to_pylist()
    delimiter = WHITESPACE if plink_layout else choose_delimiter(head)
    split_head = [split_line(line.lstrip("# "), delimiter, quoted=not plink_layout) for line in head]
    top = find_header(split_head)
    if top is None:
        width = len(split_line(head[0], delimiter, quoted=not plink_layout))
        names, start = [str(column + 1) for column in range(width)], 0
    else:
        names, start = [split_head[top][0].lstrip("#") or corner, *split_head[top][1:]], top + 1
        if top:
            log.info("%s: skipped what is above the header on line %d.", path, numbers[top])
    limits.COLUMNS.check(len(names), path)

    named = [name for name in names if name]
    wanted = set(named if keep is None else keep(named, top is not None))
    repeated = [name for name, count in Counter(named).items() if count > 1 and name in wanted]
    if repeated:
        raise InputError(f"{path} line {numbers[top or 0]} repeats the name {listed(repeated)}; rename one.")
    kept = [column for column, name in enumerate(names) if name in wanted]
    if (
        len(kept) * rows.most > limits.CELLS.most
        and is_file(path)
        and Path(path).stat().st_size > limits.CELLS.most
    ):
        unit = f"rows of {len(kept):,} columns"
        check_size(path, limits.Limit(limits.CELLS.most // len(kept), unit, limits.CELLS.remedy))
    layout = _Layout(str(path), delimiter, not plink_layout, len(names), int(numbers[top or 0]), kept)
    line_numbers, cells = layout.parse(chain([(numbers[start:], lines[start:])], blocks))
    marks = decimal_marks(chain.from_iterable(split_head[start:]))
    comma_is_decimal = marks == {","} or (not marks and delimiter == ";")
    columns = {
        names[column]: Column(str(path), names[column], text, line_numbers, comma_is_decimal)
        for column, text in zip(kept, cells, strict=True)
    }
    return Table(str(path), named, top is not None, columns, line_numbers, preamble)


def _filled_lines(
    path: str | Path, rows: limits.Limit, preamble: list[str]
) -> Iterator[tuple[Array, pa.Array]]:
    """Yield (line numbers, lines) without blank rows, moving the leading ## lines to `preamble`."""
    at_top = True
    for first_line, text in read_blocks(path, rows):
        lines = pc.split_pattern(pa.array([text], pa.string()), "\n").flatten()
        filled = np.flatnonzero(pc.binary_length(pc.utf8_ltrim(lines, _BLANK)).to_numpy())
        if len(filled) < len(lines):
            lines = lines.take(filled)
        if at_top:
            body = pc.index(pc.starts_with(lines, "##"), False).as_py()
            at_top = body < 0
            body = len(lines) if at_top else body
            preamble += lines[:body].to_pylist()
            filled, lines = filled[body:], lines[body:]
        if len(lines):
            yield filled + first_line, lines


@dataclass(frozen=True)
class _Layout:
    path: str
    delimiter: str
    quoted: bool
    width: int
    width_line: int
    kept: list[int]

    def parse(self, blocks: Iterator[tuple[Array, pa.Array]]) -> tuple[Array, list[pa.Array]]:
        """The line numbers, and the cells of each kept column."""
        line_numbers, count = [np.empty(0, np.int64)], 0
        chunks: list[list[pa.Array]] = [[] for _ in self.kept]
        for numbers, lines in blocks:
            if not len(lines):
                continue
            count += len(lines)
            limits.CELLS.check(count * len(self.kept), self.path)
            line_numbers.append(numbers)
            for column, cells in zip(chunks, self._split(numbers, lines).columns, strict=False):
                column += (pc.utf8_trim(cells, PADDING) if self.quoted else cells).chunks
        columns = []
        while chunks:  # One at a time, so that the text is never held twice.
            columns.append(pa.concat_arrays(chunks.pop(0) or [pa.array([], pa.large_string())]))
        return np.concatenate(line_numbers), columns

    def _joined(self, lines: pa.Array) -> bytes:
        text = _join(lines)
        if self.delimiter != WHITESPACE:
            return text
        text = text.replace(b"\t", b" ")
        is_gap = np.frombuffer(b"\n" + text + b"\n", np.uint8) <= ord(" ")
        if (is_gap[1:] & is_gap[:-1]).any():
            return _join(pc.binary_join(pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines)), " "))
        return text

    def _split(self, numbers: Array, lines: pa.Array) -> pa.Table:
        text = self._joined(lines) + b"\n"
        kept = [str(column) for column in self.kept or [0]]
        try:
            cells = pyarrow.csv.read_csv(
                pa.BufferReader(text),
                pyarrow.csv.ReadOptions(
                    column_names=list(map(str, range(self.width))),
                    use_threads=False,
                    block_size=len(text) + 1,
                ),
                pyarrow.csv.ParseOptions(delimiter=self.delimiter, quote_char=self.quoted and '"'),
                pyarrow.csv.ConvertOptions(
                    include_columns=kept,
                    column_types=dict.fromkeys(kept, pa.large_string()),
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            raise self._fault(numbers, lines) from None
        if len(cells) != len(lines):
            raise self._fault(numbers, lines)
        return cells

    def _fault(self, numbers: Array, lines: pa.Array) -> InputError:
        for number, line in zip(numbers, lines.to_pylist(), strict=True):
            if self.quoted and line.count('"') % 2:
                return InputError(
                    f"{self.path} line {number} has a quote that does not close; keep each row on one line."
                )
            width = len(split_line(line, self.delimiter, quoted=self.quoted))
            if width != self.width:
                return InputError(
                    f"{self.path} line {number} has {counted(width, 'cell')}, but line {self.width_line} "
                    f"has {self.width}; give each row the same columns, with NA for a missing value, "
                    "and remove any title or note."
                )
        return InputError(
            f"{self.path} is no table in lines {numbers[0]} to {numbers[-1]}; check its quotes."
        )


def _join(lines: pa.Array) -> bytes:
    return pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer().to_pybytes()
