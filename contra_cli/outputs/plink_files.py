"""Files in PLINK 2's formats."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from contra_cli.arrays import Array
from contra_cli.inputs.samples import Samples


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)


def write_columns(path: Path, columns: Iterable[Iterable[object]], header: Iterable[str] = ()) -> None:
    """Tab-separated and exactly as given, since PLINK reads these back."""
    rows = ("\t".join(map(str, row)) for row in zip(*columns, strict=True))
    write_lines(path, [*(["\t".join(header)] if header else []), *rows])


def write_eigenvectors(path: Path, samples: Samples, kept: Array, vectors: Array) -> None:
    columns = samples.id_columns(kept)
    columns |= {f"PC{k + 1}": np.char.mod("%.6g", vector) for k, vector in enumerate(vectors.T)}
    write_columns(path, columns.values(), ["#FID", *list(columns)[1:]])


def write_bim(path: Path, variants: pd.DataFrame) -> None:
    write_columns(path, (variants[name].tolist() for name in ("CHROM", "ID", "CM", "POS", "ALT", "REF")))


def write_fam(path: Path, samples: Samples, kept: Array) -> None:
    """As in PLINK, the phenotype is the first that is not categorical."""
    numeric = (
        column for column in samples.phenotypes.values() if (column.is_number() | column.missing()).all()
    )
    first = next(numeric, None)
    phenotype = np.where(first.missing(), "-9", first.text()) if first else np.full(len(kept), "-9")
    columns = (samples.fid, samples.iid, samples.father, samples.mother, samples.sex, phenotype)
    write_columns(path, (column[kept] for column in columns))
