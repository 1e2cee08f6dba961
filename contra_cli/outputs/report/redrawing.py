"""Redraw the report, and export figures, from the files of a finished run."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from contra_cli.inputs.genes import Genes, read_genes
from contra_cli.outputs.annotation import with_genes
from contra_cli.outputs.atomic import check_outputs, staged_files
from contra_cli.outputs.names import output_path
from contra_cli.outputs.report import canvas
from contra_cli.outputs.report.figures import cohort_figures, trait_figures
from contra_cli.outputs.report.findings import (
    LATER_LOCUS_COLUMNS,
    LATER_SNP_COLUMNS,
    LOCUS_COLUMNS,
    SIGNAL_COLUMNS,
    SNP_COLUMNS,
    Findings,
    TraitDigest,
    most_to_show,
)
from contra_cli.outputs.report.page import DrawnReport
from contra_cli.outputs.saved import SavedRun

_EXPORT_DPI = 300


class SavedFindings:
    """`gene_files` take the place of the genes that the run kept."""

    def __init__(self, run: SavedRun, fdr: float, gene_files: Sequence[str] = ()) -> None:
        self._run = run
        self._fdr = fdr
        self._has_own_genes = bool(gene_files)
        self._genes = Genes(pd.DataFrame(run.summary["genes"])) if run.summary.get("genes") else None
        if gene_files:
            chromosomes = run.table(next(iter(run.traits)), "snps", ["CHROM"])["CHROM"].unique().tolist()
            autosomes = run.summary.get("autosomes", run.summary["settings"].get("chr_set"))
            self._genes = read_genes(gene_files, chromosomes, autosomes)

    def of(self, name: str) -> Findings:
        run = self._run
        signals = run.signals(name, SIGNAL_COLUMNS)
        return Findings.of(
            run.table(name, "snps", SNP_COLUMNS, optional=LATER_SNP_COLUMNS),
            run.table(name, "loci", LOCUS_COLUMNS, optional=LATER_LOCUS_COLUMNS),
            self._fdr,
            with_genes(signals, self._genes) if self._has_own_genes else signals,
            run.summary.get("ld", {}).get(name, {}),
            self._genes,
        )

    def figures(self, names: Sequence[str]) -> Iterator[tuple[str, Figure]]:
        """Each figure, with the path to save it under, less its extension."""
        for kind, figure in cohort_figures(self._run.summary):
            yield f"{self._run.prefix}.{kind}", figure
        for name in names:
            for kind, figure in trait_figures(self.of(name)):
                yield f"{self._run.stem(name)}.{kind}", figure


def redraw(
    prefix: str,
    fdr: float | None,
    names: Sequence[str],
    figure_format: str | None,
    gene_files: Sequence[str] = (),
) -> list[Path]:
    """Write PREFIX.report.html, and the figures if a format is given. Return the files written."""
    run = SavedRun(prefix)
    run.require_traits(names)
    fdr = run.summary["settings"]["fdr"] if fdr is None else fdr
    written = [output_path(prefix, "report.html")]
    check_outputs(written, gene_files)
    findings = SavedFindings(run, fdr, gene_files)
    in_full = set(names) or most_to_show(
        {name: run.table(name, "loci", LOCUS_COLUMNS)["Q"].to_numpy() for name in run.traits}, fdr
    )
    with staged_files() as stage:
        drawn = DrawnReport(run.summary, len(in_full))
        for name, entry in run.traits.items():
            drawn.add_trait(entry, TraitDigest.of(findings.of(name), drawn=name in in_full))
        drawn.write(prefix, stage(written[0]), run.summary, fdr)
        if figure_format:
            with canvas.report_style():
                for stem, figure in findings.figures(names or list(run.traits)):
                    written.append(output_path(stem, figure_format))
                    stage(written[-1]).write_bytes(canvas.encoded(figure, figure_format, _EXPORT_DPI))
    return written
