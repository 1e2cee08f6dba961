"""The one writer of result tables."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from contra_cli.arrays import significant

_HAZARDS = [(b'\t\r\n"', '[\t\r\n"]', "_"), (b"=+@-", "^([=+@-].)", r"'\1")]
_GZIP_LEVEL = 1  # Chosen: the default takes several times as long, to save a sixth of the size.


def _cells(column: pd.Series, missing: str) -> pa.Array:
    if column.dtype.kind == "f":
        column = pd.Series(significant(column.to_numpy(np.float64)))
    cells = pc.cast(pa.array(column, from_pandas=True), pa.large_string())
    if column.dtype.kind not in "fiub":
        cells = _as_plain_text(cells)
    return pc.fill_null(cells, missing)


def _as_plain_text(cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Keep a spreadsheet from running text as a formula, and a cell from shifting the columns."""
    text = b"".join(chunk.buffers()[2] or b"" for chunk in getattr(cells, "chunks", [cells]))
    for characters, pattern, replacement in _HAZARDS:
        if any(character in text for character in characters):  # Searching each cell is far slower.
            cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells


def as_written(text: str) -> str:
    return _as_plain_text(pa.array([text], pa.large_string()))[0].as_py()


def write_tsv(table: pd.DataFrame, path: Path, missing: str = "NA") -> None:
    """Write six significant digits. A name that ends in .gz is compressed, to the same bytes each time."""
    cells = pa.table([_cells(table[name], missing) for name in table], names=list(table))
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    is_gzip = path.suffix == ".gz"
    with gzip.GzipFile(path, "wb", _GZIP_LEVEL, mtime=0) if is_gzip else path.open("wb") as file:
        file.write(("\t".join(table) + "\n").encode())
        pyarrow.csv.write_csv(cells, file, options)
