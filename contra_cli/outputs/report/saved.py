"""Redraw the report, and export figures, from the files of a finished run."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from contra_cli.errors import InputError
from contra_cli.inputs import limits
from contra_cli.inputs.tables import read_table
from contra_cli.inputs.text import is_file, opened
from contra_cli.outputs.atomic import check_outputs, staged_files
from contra_cli.outputs.names import output_path
from contra_cli.outputs.report import canvas
from contra_cli.outputs.report.figures import cohort_figures, trait_figures
from contra_cli.outputs.report.findings import (
    FULL_SECTIONS,
    JOINT_COLUMNS,
    LOCUS_COLUMNS,
    SNP_COLUMNS,
    SUMMARY_FORMAT,
    TEXT_COLUMNS,
    Findings,
    TraitDigest,
)
from contra_cli.outputs.report.page import DrawnReport
from contra_cli.wording import listed

_SUMMARY_KEYS = {"version", "settings", "samples", "variants", "blocks", "pcs", "traits", "failed_traits"}
_EXPORT_DPI = 300


class SavedRun:
    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.path = output_path(prefix, "summary.json")
        self.summary = _read_summary(self.path)
        self.traits = {trait["name"]: trait for trait in self.summary["traits"]}

    def _file(self, name: str, table: str) -> Path:
        return self.path.with_name(Path(self.traits[name][table]).name)

    def tables(self, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        snps = _read(self._file(name, "snps"), SNP_COLUMNS)
        return snps, _read(self._file(name, "loci"), LOCUS_COLUMNS, optional=JOINT_COLUMNS)

    def figures(self, names: Sequence[str], fdr: float) -> Iterator[tuple[str, Figure]]:
        """Each figure, with the path to save it under, less its extension."""
        for kind, figure in cohort_figures(self.summary):
            yield f"{self.prefix}.{kind}", figure
        for name in names:
            stem = str(self._file(name, "snps")).removesuffix(".snps.tsv")
            for kind, figure in trait_figures(Findings.of(*self.tables(name), fdr)):
                yield f"{stem}.{kind}", figure


def redraw(prefix: str, fdr: float | None, names: Sequence[str], figure_format: str | None) -> list[Path]:
    """Write PREFIX.report.html, and the figures if a format is given. Return the files written."""
    run = SavedRun(prefix)
    unknown = [name for name in names if name not in run.traits]
    if unknown:
        raise InputError(f"{run.path} has no trait {listed(unknown)}; it has {listed(list(run.traits), 10)}.")
    fdr = run.summary["settings"]["fdr"] if fdr is None else fdr
    written = [output_path(prefix, "report.html")]
    check_outputs(written, [])
    with staged_files() as stage:
        in_full = names or list(run.traits)[:FULL_SECTIONS]
        drawn = DrawnReport(run.summary)
        for name, entry in run.traits.items():
            drawn.add_trait(entry, TraitDigest.of(Findings.of(*run.tables(name), fdr), drawn=name in in_full))
        drawn.write(prefix, stage(written[0]), run.summary, fdr)
        if figure_format:
            with canvas.report_style():
                for stem, figure in run.figures(names or list(run.traits), fdr):
                    written.append(output_path(stem, figure_format))
                    stage(written[-1]).write_bytes(canvas.encoded(figure, figure_format, _EXPORT_DPI))
    return written


def _read_summary(path: Path) -> dict[str, Any]:
    if not is_file(path):
        raise InputError(f"{path} was not found; give the --out of a finished `contra-gwas run`.")
    try:
        with opened(path) as file:
            summary = json.load(file)
    except (json.JSONDecodeError, UnicodeDecodeError):
        summary = None
    if (
        not isinstance(summary, dict)
        or summary.get("format") != SUMMARY_FORMAT
        or _SUMMARY_KEYS - summary.keys()
    ):
        raise InputError(f"{path} is no run summary of format {SUMMARY_FORMAT}; run `contra-gwas run` again.")
    return summary


def _read(path: Path, names: list[str], optional: Sequence[str] = ()) -> pd.DataFrame:
    table = read_table(path, keep=lambda *_: [*names, *optional], rows=limits.VARIANTS)
    absent = [name for name in names if name not in table.columns]
    if absent:
        raise InputError(f"{path} has no column {listed(absent)}; use the table as the run wrote it.")
    return pd.DataFrame(
        {
            name: pd.arrays.ArrowStringArray(column.cells) if name in TEXT_COLUMNS else column.numbers()
            for name, column in table.columns.items()
        }
    )
