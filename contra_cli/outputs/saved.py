"""The summary and tables of a finished run, read back."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from contra_cli.errors import InputError
from contra_cli.inputs import limits
from contra_cli.inputs.tables import read_table
from contra_cli.inputs.text import is_file, opened
from contra_cli.outputs.names import output_path
from contra_cli.outputs.tsv import as_written
from contra_cli.wording import listed

SUMMARY_FORMAT = 1
TEXT_COLUMNS = {"CHROM", "ID", "REF", "ALT", "A1", "STATUS", "SUPPORT", "WHY_NOT", "TRAIT", "GENE"}
_SUMMARY_KEYS = {"version", "settings", "samples", "variants", "blocks", "pcs", "traits", "failed_traits"}


class SavedRun:
    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.path = output_path(prefix, "summary.json")
        self.summary = _read_summary(self.path)
        self.traits = {trait["name"]: trait for trait in self.summary["traits"]}
        self._signals: pd.DataFrame | None = None

    def require_traits(self, names: Sequence[str]) -> None:
        if unknown := [name for name in names if name not in self.traits]:
            raise InputError(
                f"{self.path} has no trait {listed(unknown)}; it has {listed(list(self.traits), 10)}."
            )

    def file(self, trait: str, kind: str) -> Path:
        if kind not in self.traits[trait]:
            raise InputError(
                f"{self.prefix} was run with --snp-tables none; run it again without, which reuses its work."
            )
        return self.path.with_name(Path(self.traits[trait][kind]).name)

    def stem(self, trait: str) -> str:
        """The prefix of its files."""
        return str(self.file(trait, "loci")).removesuffix(".loci.tsv")

    def table(
        self, trait: str, kind: str, names: Sequence[str], optional: Sequence[str] = ()
    ) -> pd.DataFrame:
        """Columns of its `snps` or `loci`, with #CHROM as CHROM, and every number as a float."""
        return _read(self.file(trait, kind), names, optional)

    def signals(self, trait: str, names: Sequence[str]) -> pd.DataFrame:
        """Its rows of OUT.signals.tsv, which runs before 0.4.0 lack."""
        if "signals" not in self.summary:
            return pd.DataFrame(columns=names)
        if self._signals is None:
            self._signals = _read(self.path.with_name(Path(self.summary["signals"]).name), [*names, "TRAIT"])
        return self._signals[self._signals["TRAIT"] == as_written(trait)]


def _read(path: Path, names: Sequence[str], optional: Sequence[str] = ()) -> pd.DataFrame:
    table = read_table(path, keep=lambda *_: [*names, *optional], rows=limits.VARIANTS)
    if absent := [name for name in names if name not in table.columns]:
        raise InputError(f"{path} has no column {listed(absent)}; use the table as the run wrote it.")
    return pd.DataFrame(
        {
            name: pd.arrays.ArrowStringArray(column.cells) if name in TEXT_COLUMNS else column.numbers()
            for name, column in table.columns.items()
        }
    )


def _read_summary(path: Path) -> dict[str, Any]:
    if not is_file(path):
        raise InputError(f"{path} was not found; give the --out of a finished `contra-gwas run`.")
    try:
        with opened(path) as file:
            summary = json.load(file)
    except json.JSONDecodeError, UnicodeDecodeError:
        summary = None
    if (
        not isinstance(summary, dict)
        or summary.get("format") != SUMMARY_FORMAT
        or _SUMMARY_KEYS - summary.keys()
    ):
        raise InputError(f"{path} is no run summary of format {SUMMARY_FORMAT}; run `contra-gwas run` again.")
    return summary
