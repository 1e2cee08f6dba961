"""Which figures a run has, and the two small ones: the conditionals' fit and the PCs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from contra_cli.gwas.selection.regions import REGIONS
from contra_cli.outputs.report import canvas, regional, scan_figures
from contra_cli.outputs.report.findings import FIT_TOLERANCE, Findings
from contra_cli.wording import counted

_MOST_DENSITIES = 2
_DENSITY_COLOURS = np.linspace((0.78, 0.87, 0.94), (0.02, 0.19, 0.38), 32)


def trait_figures(findings: Findings, most_regions: int = REGIONS) -> Iterator[tuple[str, Figure]]:
    if findings.scan.empty:
        return
    yield "manhattan", scan_figures.manhattan(findings)
    yield "qq", scan_figures.quantiles(findings)
    if len(findings.loci):
        yield "regions", regional.regions(findings, most_regions)
        yield "fit", conditional_fit(findings)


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


def cohort_figures(summary: dict[str, Any]) -> Iterator[tuple[str, Figure]]:
    """Eigenvalues, and PC densities."""
    eigenvalues = summary["pcs"]["eigenvalues"]
    if not eigenvalues:
        return
    densities = [density for density in summary["pcs"]["densities"] if np.any(density["counts"])]
    figure = canvas.panels(1 + len(densities[:_MOST_DENSITIES]), 3.5, 3.1)
    *density_axes, scree = figure.axes
    for axes, density in zip(density_axes, densities, strict=False):
        _draw_density(axes, density)
    scree.plot(np.arange(len(eigenvalues)) + 1, eigenvalues, "o-", color=canvas.BLUE, markersize=4, lw=1)
    scree.locator_params("x", integer=True, min_n_ticks=1)
    scree.set(xlabel="PC", ylabel="Eigenvalue", ylim=(0, 1.08 * max(eigenvalues) or 1))
    yield "pcs", figure


def _draw_density(axes: Axes, density: dict[str, Any]) -> None:
    counts = np.array(density["counts"], np.float64).T
    colours = ListedColormap(_DENSITY_COLOURS)
    axes.pcolormesh(density["x_edges"], density["y_edges"], np.ma.log(counts), cmap=colours, vmin=1)
    axes.use_sticky_edges = False
    for name, colour, size in (("fringe", canvas.LIGHT_GREY, 4), ("outliers", canvas.ORANGE, 6)):
        if cells := density.get(name):
            axes.plot(*np.transpose(cells), "s", color=colour, markersize=size, zorder=0.5 + (size > 4))
    darkest = counted(int(counts.max()), "sample")
    axes.set(xlabel=density["x"], ylabel=density["y"], title=f"Darkest cell: {darkest}")
