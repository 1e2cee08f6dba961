"""The variant table, from a .bim or a .pvar, and lists that select from it."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.inputs import chromosomes, limits
from contra_cli.inputs.columns import Column
from contra_cli.inputs.tables import read_table
from contra_cli.inputs.text import listed, read_blocks

_REQUIRED = ["CHROM", "POS", "ID", "REF", "ALT"]
_MAX_POSITION = 2**40


def read_variant_file(path: str | Path) -> tuple[pa.Table, int | None]:
    """The columns CHROM, POS, ID, REF, ALT and CM, and the autosome count if the file declares one."""
    table = read_table(
        path,
        is_header=lambda cells: cells[0] == "CHROM",
        keep=lambda names, has_header: [*_REQUIRED, "CM"] if has_header else names[:6],
        plink_layout=True,
        rows=limits.VARIANTS,
    )
    columns = table.columns
    if not table.has_header and len(columns) >= 5:
        order = ["CHROM", "ID", *(["CM"] if len(columns) == 6 else []), "POS", "ALT", "REF"]
        columns = dict(zip(order, columns.values(), strict=True))
    if not len(table):
        raise InputError(f"{path} lists no variants; check that it is the right file.")
    if not set(_REQUIRED) <= columns.keys():
        raise InputError(
            f"{path} line {table.lines[0]} lacks a column; it needs chromosome, ID, position and two alleles."
        )
    cells = {name: columns[name].cells for name in _REQUIRED}
    cells["POS"] = _positions(columns["POS"])
    cells["CM"] = (
        columns["CM"].cells if "CM" in columns else pa.repeat(pa.scalar("0", pa.large_string()), len(table))
    )
    declared = re.search(r"^##chrSet=<.*autosomePairCt=(\d{1,2})\b", "\n".join(table.preamble), re.MULTILINE)
    autosomes = int(declared[1]) if declared else None
    return pa.table(cells), None if autosomes == chromosomes.HUMAN_AUTOSOMES else autosomes


def _positions(column: Column) -> Array:
    values = column.numbers()
    whole = (values == np.round(values)) & (np.abs(values) < _MAX_POSITION)
    column.refuse(~whole, "is no base-pair position; write a whole number")
    return values.astype(np.int64)


def variant_table(parts: Sequence[pa.Table], chr_set: int | None) -> tuple[pd.DataFrame, int | None]:
    """Join files' columns and add CODE, KIND and MULTIALLELIC. Also the autosome count, None if human."""
    cells = pa.concat_tables(parts)
    encoded = cells["CHROM"].combine_chunks().dictionary_encode()
    names, which = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    autosomes = chromosomes.count_autosomes(names, chr_set)
    codes, kinds = chromosomes.describe(names, autosomes)
    positions = cells["POS"].to_numpy().copy()
    kind = np.array([chromosomes.KINDS.index(kind) for kind in kinds], np.int8)[which]
    kind[positions < 0] = chromosomes.KINDS.index("unplaced")
    columns = {
        "CHROM": pd.Categorical.from_codes(which, names),
        "POS": positions,
        **{name: pd.arrays.ArrowStringArray(cells[name]) for name in ("ID", "REF", "ALT", "CM")},
        "CODE": np.array(codes, np.int64)[which],
        "KIND": pd.Categorical.from_codes(kind, chromosomes.KINDS),
        "MULTIALLELIC": allele_counts(cells) > 2,
    }
    variants = pd.DataFrame(columns, copy=False)
    variants.attrs["autosomes"] = autosomes
    return variants, autosomes


def allele_counts(cells: pa.Table) -> Array:
    return pc.count_substring(cells["ALT"], ",").to_numpy() + 2


def select_chromosomes(variants: pd.DataFrame, spec: str, chr_set: int | None) -> Array:
    """Which variants `--chr 1-4,22,X` keeps."""
    names = list(variants["CHROM"].cat.categories)
    autosomes = chr_set or variants.attrs.get("autosomes")
    chosen = chromosomes.parse_selection(spec, names, autosomes)
    codes, _ = chromosomes.describe(names, autosomes)
    wanted = np.array([code in chosen or name in chosen for name, code in zip(names, codes, strict=True)])
    if not wanted.any():
        raise InputError(f"--chr {spec} matches no variant; the chromosomes are {listed(names, 30)}.")
    return wanted[variants["CHROM"].cat.codes.to_numpy()]


def read_variant_list(path: str | Path) -> list[str]:
    """Every word of an --extract, --exclude or --condition-list file, as PLINK reads it.

    Commas separate IDs too, except among the alleles that end an ID such as 1:100:A:C,G.
    """
    ids = []
    for _, text in read_blocks(path, limits.VARIANTS):
        if "," in text:
            text = re.sub(r",(?![ACGT*]+(?![^\s,]))", " ", text)
        words = text.split()
        ids += [word.strip('";') for word in words] if '"' in text or ";" in text else words
    return list(filter(None, ids))
