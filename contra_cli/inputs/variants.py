"""The variant table, from a .bim or a .pvar."""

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
from contra_cli.inputs.chromosomes import ChromosomeSet
from contra_cli.inputs.columns import Column
from contra_cli.inputs.tables import first_line_that, read_table

_REQUIRED = ["CHROM", "POS", "ID", "REF", "ALT"]
_MAX_POSITION = 2**40


def read_variant_file(path: str | Path) -> tuple[pa.Table, ChromosomeSet]:
    """The columns CHROM, POS, ID, REF, ALT and CM, and the chromosome set that the file declares."""
    table = read_table(
        path,
        find_header=first_line_that(lambda cells: cells[0] == "CHROM"),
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
    return pa.table(cells), _declared_set(table.preamble)


def _declared_set(preamble: list[str]) -> ChromosomeSet:
    pattern = r"^##chrSet=<.*(autosomePairCt|haploidAutosomeCt)=(\d{1,2})\b"
    declared = re.search(pattern, "\n".join(preamble), re.MULTILINE)
    if not declared or declared.groups() == ("autosomePairCt", str(chromosomes.HUMAN_AUTOSOMES)):
        return ChromosomeSet()
    return ChromosomeSet(int(declared[2]), haploid=declared[1] == "haploidAutosomeCt")


def _positions(column: Column) -> Array:
    values = column.numbers()
    whole = (values == np.round(values)) & (np.abs(values) < _MAX_POSITION)
    column.refuse(~whole, "is no base-pair position; write a whole number")
    return values.astype(np.int64)


def variant_table(parts: Sequence[pa.Table]) -> pd.DataFrame:
    """Join files' columns."""
    cells = pa.concat_tables(map(flag_multiallelic, parts))
    encoded = cells["CHROM"].combine_chunks().dictionary_encode()
    columns = {
        "CHROM": pd.Categorical.from_codes(encoded.indices.to_numpy(), encoded.dictionary.to_pylist()),
        "POS": cells["POS"].to_numpy().copy(),
        **{name: pd.arrays.ArrowStringArray(cells[name]) for name in ("ID", "REF", "ALT", "CM")},
        "MULTIALLELIC": cells["MULTIALLELIC"].to_numpy(),
    }
    return pd.DataFrame(columns, copy=False)


def chromosome_names(variants: pd.DataFrame) -> list[str]:
    return list(variants["CHROM"].cat.categories)


def with_kinds(variants: pd.DataFrame, autosomes: int | None) -> pd.DataFrame:
    """Add CODE, which sorts the chromosomes, and KIND, which says what their names mean."""
    which = variants["CHROM"].cat.codes.to_numpy()
    codes, kinds = chromosomes.describe(chromosome_names(variants), autosomes)
    kind = np.array([chromosomes.KINDS.index(kind) for kind in kinds], np.int8)[which]
    kind[variants["POS"].to_numpy() < 0] = chromosomes.KINDS.index("unplaced")
    described = variants.copy(deep=False)
    described["CODE"] = np.array(codes, np.int64)[which]
    described["KIND"] = pd.Categorical.from_codes(kind, chromosomes.KINDS)
    return described


def allele_counts(cells: pa.Table) -> Array:
    return pc.count_substring(cells["ALT"], ",").to_numpy() + 2


def flag_multiallelic(cells: pa.Table) -> pa.Table:
    """The flag stays on each allele's row once they are split."""
    if "MULTIALLELIC" in cells.column_names:
        return cells
    return cells.append_column("MULTIALLELIC", pa.array(allele_counts(cells) > 2))


def chromosome_numbers(variants: pd.DataFrame) -> Array:
    """Each variant's, or 0 where its chromosome has a name."""
    keys = map(chromosomes.canonical, chromosome_names(variants))
    return np.array([key if isinstance(key, int) else 0 for key in keys])[
        variants["CHROM"].cat.codes.to_numpy()
    ]
