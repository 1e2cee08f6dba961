"""One gene file, of whichever format its first row shows."""

import re
from itertools import chain

import pandas as pd

from contra_cli.errors import InputError
from contra_cli.inputs.gene_files.gff import COLUMNS, read_features
from contra_cli.inputs.gene_files.intervals import read_bed
from contra_cli.inputs.gene_files.rows import Rows, Span, read_lines, split
from contra_cli.inputs.text import is_file, opened
from contra_cli.wording import shown

_PLINK_MAGIC = b"\x6c\x1b\x01"
_FEATURE_ROW = re.compile(r"\S+\s+[^\t]*\s\S+\s+-?[0-9]\S*\s+-?[0-9]\S*\s+\S+\s+[-+.?]\s+[012.](?:\s|$)")
_BED_ROW = re.compile(r"\S+(?:\s+-?[0-9][-+.,0-9eE]*){2}(?:\s|$)")
_HEAD = 1000  # characters, which hold a row's first eight columns
# NCBI's GTF, unlike its GFF3, does not say what its accessions stand for.
_HUMAN_ACCESSIONS = {f"NC_{number:06}": str(name) for number, name in enumerate([*range(1, 23), "X", "Y"], 1)}


def read_gene_file(path: str) -> tuple[pd.DataFrame, dict[str, str]]:
    """A table of `Span`s, and the chromosome that each of its sequences stands for."""
    _refuse_genotypes(path)
    spans, aliases = _read_spans(path)
    if not spans:
        raise InputError(f"{path} has no genes, transcripts or exons; check that it is the right file.")
    table = pd.DataFrame(spans)
    return table, {
        name: aliases.get(name) or _HUMAN_ACCESSIONS.get(name.partition(".")[0], name)
        for name in table["sequence"].unique()
    }


def _refuse_genotypes(path: str) -> None:
    if is_file(path):  # A pipe can be read only once.
        with opened(path) as file:
            if file.read(len(_PLINK_MAGIC)) == _PLINK_MAGIC:
                raise InputError(f"{path} holds PLINK genotypes; give --genes a GTF, GFF3 or UCSC BED file.")


def _read_spans(path: str) -> tuple[list[Span], dict[str, str]]:
    blocks = read_lines(path)
    first = next(blocks, None)
    if first is None:
        return [], {}
    numbers, lines = first
    top = lines[0].as_py().rstrip()
    blocks = chain([first], blocks)
    if _FEATURE_ROW.match(top[:_HEAD]):
        tabbed = top.count("\t") >= COLUMNS - 2
        return read_features(Rows(path, at, split(block, tabbed, COLUMNS - 1)) for at, block in blocks)
    if _BED_ROW.match(top[:_HEAD]):
        tabbed = top.count("\t") >= 2 and all(len(cell.split()) == 1 for cell in top.split("\t")[:3])
        width = len(top.split("\t" if tabbed else None))
        return read_bed((Rows(path, at, split(block, tabbed)) for at, block in blocks), width, tabbed), {}
    raise InputError(
        f"{path} line {numbers[0]} is no row of GTF, GFF3 or BED: {shown(top)}; check that it is the "
        "right file, and put # before any header."
    )
