"""Which figures a run has."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from contra_cli.outputs.report import canvas, locus_figures, scan_figures
from contra_cli.outputs.report.findings import Findings

_MOST_DENSITIES = 2
_DENSITY_COLOURS = np.linspace((0.78, 0.87, 0.94), (0.02, 0.19, 0.38), 32)


def trait_figures(findings: Findings) -> Iterator[tuple[str, Figure]]:
    if findings.scan.empty:
        return
    yield "manhattan", scan_figures.manhattan(findings)
    yield "qq", scan_figures.quantiles(findings)
    if len(findings.loci):
        yield "regions", locus_figures.regions(findings)
        yield "fit", locus_figures.conditional_fit(findings)


def cohort_figures(summary: dict[str, Any]) -> Iterator[tuple[str, Figure]]:
    """Eigenvalues, and PC densities. No dot stands for one person."""
    eigenvalues = summary["pcs"]["eigenvalues"]
    if not eigenvalues:
        return
    densities = [density for density in summary["pcs"]["densities"] if np.any(density["counts"])]
    figure = canvas.panels(1 + len(densities[:_MOST_DENSITIES]), 3.5, 3.1)
    *density_axes, scree = figure.axes
    for axes, density in zip(density_axes, densities, strict=False):
        counts = np.array(density["counts"], np.float64).T
        shades = np.ma.log(counts)
        axes.pcolormesh(
            density["x_edges"], density["y_edges"], shades, cmap=ListedColormap(_DENSITY_COLOURS), vmin=1
        )
        axes.set(xlabel=density["x"], ylabel=density["y"], title=f"Darkest cell: {counts.max():,.0f} samples")
    scree.plot(np.arange(len(eigenvalues)) + 1, eigenvalues, "o-", color=canvas.BLUE, markersize=4, lw=1)
    scree.locator_params("x", integer=True, min_n_ticks=1)
    scree.set(xlabel="PC", ylabel="Eigenvalue", ylim=(0, 1.08 * max(eigenvalues) or 1))
    yield "pcs", figure
