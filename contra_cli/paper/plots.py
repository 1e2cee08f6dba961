"""The figures of `contra-gwas reproduce`."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import beta

_PANEL_INCHES = 3.2
_DPI = 90


def _panels(count: int) -> Figure:
    figure = Figure((_PANEL_INCHES * count + 0.4, _PANEL_INCHES), layout="constrained")
    figure.subplots(1, count)
    return figure


def draw_null_quantiles(null_p_values: Mapping[str, pd.DataFrame], path: Path) -> None:
    """A QQ plot for each experiment, whose table has a column for each method."""
    figure = _panels(len(null_p_values))
    for axes, (title, table) in zip(figure.axes, null_p_values.items(), strict=True):
        ranks = np.arange(1, len(table) + 1)
        uniform = ranks / (len(table) + 1)
        low, high = (beta.ppf(level, ranks, ranks[::-1]) for level in (0.025, 0.975))
        axes.fill_between(uniform, low, high, color="0.85", label="uniform, 95%")
        for method, p in table.items():
            axes.plot(uniform, np.sort(p), label=method, linewidth=1.2)
        axes.set(title=title, xlabel="Uniform quantile", ylabel="Null p-value", xlim=(0, 1), ylim=(0, 1))
    figure.axes[0].legend(frameon=False, fontsize="small")
    figure.savefig(path, dpi=_DPI)


def draw_sample_sizes(summary: pd.DataFrame, path: Path) -> None:
    """Each score against the sample size, with a standard error either side."""
    titles = {"FCAUC": "FCAUC ratio", "POWER": "Power", "FDP": "False discovery proportion"}
    figure = _panels(len(titles))
    sizes = summary["SAMPLES"].unique()
    for axes, (score, title) in zip(figure.axes, titles.items(), strict=True):
        for method, rows in summary.groupby("METHOD", sort=False):
            axes.errorbar(rows["SAMPLES"], rows[score], rows[f"{score}_SE"], label=method, capsize=2)
        axes.set(title=title, xlabel="Samples", xscale="log")
        axes.set_xticks(sizes, map(str, sizes))
        axes.minorticks_off()
    figure.axes[0].legend(frameon=False, fontsize="small")
    figure.savefig(path, dpi=_DPI)
