"""Which character separates a table's cells, judged from its first lines."""

import csv
import re
from collections import Counter

WHITESPACE = " "
"""Stands for any run of spaces and tabs."""

PADDING = ' \t\xa0"'
_BY_PREFERENCE = ["\t", ";", ",", "|", WHITESPACE]
_RUN_OF_NUMBERS = re.compile(r"(-?[\d.]+|NA)( +(-?[\d.]+|NA))+")


def split_line(line: str, delimiter: str, *, quoted: bool = True) -> list[str]:
    if delimiter == WHITESPACE:
        line = re.sub("[ \t]+", " ", line).strip(" ")
    if not quoted:
        return line.split(delimiter)
    try:
        cells = next(csv.reader([line], delimiter=delimiter), [])
    except csv.Error:  # One enormous cell: the line does not split this way.
        cells = [line]
    return [cell.strip(PADDING) for cell in cells]


def choose_delimiter(lines: list[str]) -> str:
    """The delimiter under which most lines have the same number of cells, and more than one."""
    rows = {delimiter: [split_line(line, delimiter) for line in lines] for delimiter in _BY_PREFERENCE}
    widths = {delimiter: Counter(map(len, split)).most_common(1)[0] for delimiter, split in rows.items()}
    agreeing = {delimiter: count for delimiter, (width, count) in widths.items() if width > 1}
    if not agreeing:
        return WHITESPACE
    best = max(agreeing, key=agreeing.__getitem__)
    if agreeing.get(WHITESPACE) == agreeing[best] and widths[WHITESPACE][0] >= widths[best][0]:
        # PLINK lets spaces and tabs mix, which leaves IDs or numbers stuck together in one cell.
        ids_are_joined = all(" " in row[0] for row in rows[best])
        if ids_are_joined or (best == "\t" and any(map(_RUN_OF_NUMBERS.fullmatch, rows[best][-1]))):
            return WHITESPACE
    return best
