"""Regional plots, and how well the conditionals fit."""

import numpy as np
from matplotlib.figure import Figure

from contra_cli.outputs.report import canvas
from contra_cli.outputs.report.findings import FIT_TOLERANCE, Findings, minus_log10
from contra_cli.outputs.report.scan_figures import chromosome_numbers
from contra_cli.status import GENOME_WIDE

REGIONS = 6
_CANDIDATE_REGIONS = 3
_LEAST_MARGIN = 250_000


def regions(findings: Findings) -> Figure:
    """The scan around the best selected loci, or around the best candidates if none is selected."""
    loci = (
        findings.selected.head(REGIONS) if len(findings.selected) else findings.loci.head(_CANDIDATE_REGIONS)
    )
    figure = canvas.panels(len(loci), 3.5, 2.35)
    chromosome, labels, number_of = chromosome_numbers(findings.scan)
    positions, p, blocks = (findings.scan[name].to_numpy() for name in ("POS", "P_MARGINAL", "LOCUS"))
    threshold = -np.log10(GENOME_WIDE)
    for axes, locus in zip(figure.axes, loci.itertuples(), strict=True):
        number, margin = number_of.get(str(locus.CHROM), -1), max(_LEAST_MARGIN, locus.END - locus.START)
        low, high = max(0, locus.START - margin), locus.END + margin
        near = np.flatnonzero((chromosome == number) & (positions >= low) & (positions <= high))
        x, y, inside = positions[near] / 1e6, minus_log10(p[near]), blocks[near] == locus.LOCUS
        colour = (canvas.BLUE if locus.IN_SCAN else canvas.ORANGE) if locus.SELECTED else "0.35"
        axes.axvspan(locus.START / 1e6, locus.END / 1e6, color=colour, alpha=0.1, linewidth=0)
        axes.axhline(threshold, color="0.3", linewidth=0.7, linestyle="--")
        canvas.dots(axes, x[~inside], y[~inside], canvas.LIGHT_GREY, 4)
        canvas.dots(axes, x[inside], y[inside], colour, 4)
        axes.plot(locus.POS / 1e6, minus_log10(locus.P_MARGINAL), "D", color="black", markersize=5)
        axes.set(
            xlim=(low / 1e6, high / 1e6),
            ylim=(0, 1.08 * y.max(initial=threshold)),
            xlabel=f"Chromosome {canvas.label(labels[number], 20)} (Mb)",
            title=f"{canvas.label(locus.ID)}   Q = {locus.Q:.2g}",
        )
    for axes in figure.axes[::3]:
        axes.set_ylabel(canvas.SCAN_LABEL)
    return figure


def conditional_fit(findings: Findings) -> Figure:
    figure = canvas.panels(1, 3.5, 3.1)
    (axes,) = figure.axes
    loci = findings.loci[np.isfinite(findings.loci["FLANK_R2"] + findings.loci["CONDITIONAL_FIT"])]
    x, y, selected = (loci[name].to_numpy() for name in ("FLANK_R2", "CONDITIONAL_FIT", "SELECTED"))
    axes.axhspan(1 / FIT_TOLERANCE, FIT_TOLERANCE, color="#eef3ee", linewidth=0)
    axes.axhline(1, color="0.3", linewidth=0.7)
    canvas.dots(axes, x[~selected], y[~selected], canvas.DARK_GREY, label="Other tested")
    if selected.any():
        canvas.dots(axes, x[selected], y[selected], "black", 4.5, label="Selected")
        canvas.legend_above(axes)
    axes.set(
        xlim=(min(-0.02, x.min(initial=0) - 0.02), 1.02),
        ylim=(y.min(initial=0.75) - 0.05, y.max(initial=1.25) + 0.05),
        xlabel="Flank R²",
        ylabel="Observed ÷ predicted variance",
    )
    return figure
