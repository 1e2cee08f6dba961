"""A column of text cells, and the numbers in it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.wording import shown

MISSING_WORDS = ["", ".", "?", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null"]
CASE_LABELS = {"case": 1.0, "control": 0.0, "yes": 1.0, "no": 0.0, "true": 1.0, "false": 0.0}
NUMBER = r"^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$"
_MISSING_AMONG_NUMBERS = ["none", "-"]  # Among labels, these are levels.
MOST_QUOTED = 8
"""More distinct values than this may be names or dates, and no message shows any of them."""
_FRACTION = re.compile(r"[+-]?\d+([.,])\d+")
_THOUSANDS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks used in numbers where they cannot separate thousands."""
    fractions = filter(None, map(_FRACTION.fullmatch, cells))
    return {number[1] for number in fractions if not re.match(_THOUSANDS, number[0])}


def _mask(flags: pa.Array) -> Array:
    return flags.to_numpy(zero_copy_only=False)


def _floats(cells: pa.Array) -> Array:
    return pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False, writable=True)


@dataclass(frozen=True)
class Column:
    path: str
    name: str
    cells: pa.Array
    lines: Array
    """The line of the file that each cell is on."""
    comma_is_decimal: bool = False
    """Whether the rest of the file shows that 1,234 is a fraction, and so that 1.234 may not be."""
    is_categorical: bool = False
    """Whether its source says that even numbers in it are labels."""

    def __len__(self) -> int:
        return len(self.cells)

    def take(self, rows: Array) -> Column:
        return replace(self, cells=self.cells.take(rows), lines=self.lines[rows])

    def followed_by(self, other: Column) -> Column:
        return replace(
            self,
            path=f"{self.path} or {other.path}",
            cells=pa.concat_arrays([self.cells, other.cells]),
            lines=np.append(self.lines, other.lines),
        )

    def text(self) -> Array:
        """The cells as typed, in an object array."""
        return self.cells.to_numpy(zero_copy_only=False)

    def missing(self) -> Array:
        """Which cells are empty or a word for missing. Only in capitals is NONE one, as in PLINK."""
        return self._is_one_of(MISSING_WORDS) | _mask(pc.equal(self.cells, "NONE"))

    def is_number(self) -> Array:
        return _mask(pc.match_substring_regex(self._with_ascii_minus(), NUMBER))

    def numbers(self, *, finite: bool = True) -> Array:
        """The cells as float64, NaN where missing. Any other word is refused, naming its line."""
        try:
            values = _floats(pc.if_else(pc.equal(self.cells, "NA"), None, self.cells))
        except pa.ArrowInvalid:
            values = self._spelt_numbers()
        self._refuse_thousands("." if self.comma_is_decimal else ",")
        if finite:
            self.refuse(np.isinf(values), "is not a finite number; correct it, or write NA")
        return values

    def refuse(self, faulty: Array, complaint: str) -> None:
        """Raise for the first faulty cell, if there is one."""
        if not faulty.any():
            return
        row = int(faulty.argmax())
        line = f"{self.path} line {self.lines[row]}"
        fault = f"in column {shown(self.name)} {complaint}."
        shareable = f"{line}: the cell {fault}"
        if len(pc.unique(self.cells.filter(faulty))) <= MOST_QUOTED:
            raise InputError(f"{line}: {shown(self.cells[row].as_py())} {fault}", shareable)
        raise InputError(shareable)

    def _with_ascii_minus(self) -> pa.Array:
        return pc.replace_substring(self.cells, "−", "-")

    def _spelt_numbers(self) -> Array:
        is_number = self.is_number() | self._is_one_of(["inf", "-inf"])
        absent = self.missing() | self._is_one_of(_MISSING_AMONG_NUMBERS)
        self.refuse(~is_number & ~absent, "is not a plain number; correct it, or write NA")
        cells = pc.if_else(pa.array(is_number), self._with_ascii_minus(), None)
        commas = self._has(",")
        if commas.any() and (self._has(".") & is_number).any():
            self.refuse(commas, "has a comma where other cells have a point; use one decimal mark")
        return _floats(pc.replace_substring(cells, ",", "."))

    def _refuse_thousands(self, mark: str) -> None:
        """Refuse if `mark`, which is not the file's decimal mark, is always before three digits."""
        marked = self._has(mark)
        if marked.any():
            marked &= self.is_number()
            if (_mask(pc.match_substring_regex(self._with_ascii_minus(), _THOUSANDS)) >= marked).all():
                self.refuse(marked, "may be a fraction or thousands; use one decimal mark and no separators")

    def _has(self, character: str) -> Array:
        return _mask(pc.match_substring(self.cells, character))

    def _is_one_of(self, words: list[str]) -> Array:
        return _mask(pc.is_in(pc.ascii_lower(self.cells), pa.array(words, self.cells.type)))
