"""A pandas DataFrame as a table, so that it is read by the same rules as a file."""

from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa

from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.inputs.columns import Column
from contra_cli.inputs.headers import is_id_name, named_id_columns
from contra_cli.inputs.identities import ROW_NAMES
from contra_cli.inputs.tables import Table
from contra_cli.wording import listed


def as_text(values: pd.Series) -> Array:
    """An object array of str. One gap makes whole numbers floats, so they lose their ".0" again."""
    text = values.astype(str)
    if pd.api.types.infer_dtype(values.astype(object)) in ("floating", "mixed-integer-float"):
        text = text.str.removesuffix(".0")
    return text.where(values.notna(), "NA").to_numpy(object)


def table_of(frame: pd.DataFrame | pd.Series, title: str) -> Table:
    """The index may hold the IDs, unless it is unnamed numbers: those count rows."""
    frame = pd.DataFrame(frame)
    has_ids_in_index = any(frame.index.names) or not pd.api.types.is_numeric_dtype(frame.index)
    if has_ids_in_index:
        levels = [name or (ROW_NAMES if frame.index.nlevels == 1 else None) for name in frame.index.names]
        is_repeated = all(name in frame for name in levels)
        frame = frame.rename_axis(levels).reset_index(drop=is_repeated, allow_duplicates=True)
    names = [str(name).lstrip("#") for name in frame]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{title} repeats the name {listed(repeated)}; rename one.")
    # Numbers under another name are more likely a trait, beside IDs in the index.
    has_ids = has_ids_in_index or named_id_columns(names) or any(map(is_id_name, names[:2]))
    if len(names) < 2 or (not has_ids and pd.api.types.is_numeric_dtype(frame.iloc[:, 0])):
        raise InputError(f"{title} needs IDs and values; give it a column or an index named IID.")
    rows = np.arange(len(frame)) + 1
    columns = {
        name: Column(
            path=title,
            name=name,
            cells=pa.array(as_text(values), pa.large_string()),
            lines=rows,
            is_categorical=isinstance(values.dtype, pd.CategoricalDtype),
        )
        for name, (_, values) in zip(names, frame.items(), strict=True)
    }
    return Table(title, names, has_header=True, columns=columns, lines=rows, preamble=[])
