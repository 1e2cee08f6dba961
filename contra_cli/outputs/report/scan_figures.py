"""The Manhattan and QQ plots of the ordinary scan."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from contra_cli.arrays import Array
from contra_cli.inputs.chromosomes import canonical
from contra_cli.outputs.annotation import leading_gene
from contra_cli.outputs.report import canvas
from contra_cli.outputs.report.findings import Findings, minus_log10
from contra_cli.status import GENOME_WIDE

_LINEAR_UP_TO = 15
_HEADROOM = 1.1
_GAP = 0.004  # of the genome, between chromosomes
_MOST_LABELS = 12
_BACKING = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5}
# Shares of the axes:
_LABEL_ROOM = 0.0095  # for each character of a chromosome's name
_LETTER_ROOM = 0.0072  # and of a peak's
_LINE_ROOM = 0.05
_MARK_ROOM = 0.005


def _squeezed(heights: Array) -> Array:
    tall = np.maximum(heights, _LINEAR_UP_TO) / _LINEAR_UP_TO
    return np.minimum(heights, _LINEAR_UP_TO) + 4 * np.log(tall)


def _height_axis(axes: Axes, tallest: float) -> Callable[[Array], Array]:
    """Set up the y axis and return its scale, so that one huge peak does not flatten the rest."""
    if tallest <= 2 * _LINEAR_UP_TO:
        axes.set(ylim=(0, _HEADROOM * tallest), ylabel=canvas.SCAN_LABEL)
        return np.asarray
    ticks = np.array([0, 5, 10, 15, *(tick for tick in (30, 100) if tick < 0.7 * tallest), int(tallest)])
    axes.set_yticks(_squeezed(ticks), list(map(str, ticks)))
    axes.set(
        ylim=(0, _HEADROOM * _squeezed(np.array(tallest))), ylabel=f"{canvas.SCAN_LABEL} (squeezed above 15)"
    )
    return _squeezed


def chromosome_numbers(scan: pd.DataFrame) -> tuple[Array, list[str], dict[str, int]]:
    """Each variant's chromosome as 0, 1, ...; their labels; and the number of each name as typed."""
    typed, names = pd.factorize(scan["CHROM"])
    numbers, labels = pd.factorize(np.array([str(canonical(str(name))) for name in names], object))
    return numbers[typed], list(labels), dict(zip(map(str, names), numbers.tolist(), strict=True))


def manhattan(findings: Findings) -> Figure:
    figure = canvas.panels(1, 10.5, 3.5)
    (axes,) = figure.axes
    chromosome, labels, number_of = chromosome_numbers(findings.scan)
    positions, heights = findings.scan["POS"].to_numpy(), minus_log10(findings.scan["P_MARGINAL"].to_numpy())
    spans = pd.Series(positions).groupby(chromosome).agg(["min", "max"]).to_numpy()
    widths = spans[:, 1] - spans[:, 0] + 1
    gap = widths.sum() * min(_GAP, 0.2 / len(widths))
    starts = np.cumsum(widths + gap) - widths
    offsets, length = starts - spans[:, 0], starts[-1] + widths[-1] + gap

    threshold = -np.log10(GENOME_WIDE)
    scale = _height_axis(axes, max(heights.max(), threshold + 1))
    x, y = positions + offsets[chromosome], scale(heights)
    for parity, colour in enumerate((canvas.DARK_GREY, canvas.LIGHT_GREY)):
        mine = chromosome % 2 == parity
        canvas.dots(axes, x[mine], y[mine], colour)
    axes.axhline(threshold, color="0.3", linewidth=0.7, linestyle="--", label="p = 5×10⁻⁸")
    suspect = findings.scan["SUSPECT"].to_numpy(bool)
    if suspect.any():
        canvas.dots(axes, x[suspect], y[suspect], "black", 5, "x", mew=1, label="Suspected artefact")

    selected = findings.selected.dropna(subset="P_MARGINAL")
    x = selected["POS"].to_numpy() + offsets[[number_of[str(name)] for name in selected["CHROM"]]]
    y = scale(minus_log10(selected["P_MARGINAL"].to_numpy()))
    for in_scan, colour, marker, size, text in (
        (True, canvas.BLUE, "o", 6.5, "Selected; the scan finds it too"),
        (False, canvas.ORANGE, "D", 5.5, "Selected; the scan misses it"),
    ):
        if (own := selected["IN_SCAN"].to_numpy() == in_scan).any():
            text = f"{text} ({own.sum():,})"
            canvas.dots(axes, x[own], y[own], colour, size, marker, mew=0.6, mec="white", label=text)
    canvas.legend_above(axes)
    if len(labels) == 1:
        _label_megabases(axes, spans[0], offsets[0], labels[0])
    else:
        axes.set_xlabel("Chromosome")
        _label_chromosomes(axes, (starts + widths / 2) / length, labels, length)
    axes.set_xlim(0, length)
    _label_peaks(axes, x / length, y / axes.get_ylim()[1], selected)
    return figure


def _label_peaks(axes: Axes, x: Array, y: Array, loci: pd.DataFrame) -> None:
    """The tallest get their gene or ID, where it covers no other. Places are shares of the axes."""
    taken = [(across, up, _MARK_ROOM, _MARK_ROOM) for across, up in zip(x, y, strict=True)]
    n_marks = len(taken)
    for k in np.argsort(-y, kind="stable")[: 2 * _MOST_LABELS].tolist():
        gene = loci["GENE"].iloc[k]
        text = canvas.label(leading_gene(gene) if isinstance(gene, str) else loci["ID"].iloc[k], 20)
        half = _LETTER_ROOM * (len(text) + 1) / 2
        for across, up in ((0, _LINE_ROOM), (half + _MARK_ROOM, 0), (-half - _MARK_ROOM, 0)):
            middle = np.clip(x[k] + across, half, 1 - half), y[k] + up
            if len(taken) < n_marks + _MOST_LABELS and all(
                abs(middle[0] - own[0]) >= half + own[2] or abs(middle[1] - own[1]) >= _LINE_ROOM / 2 + own[3]
                for own in taken[:k] + taken[k + 1 :]
            ):
                style = "italic" if isinstance(gene, str) else "normal"
                axes.text(
                    *middle,
                    text,
                    ha="center",
                    va="center",
                    size=8,
                    style=style,
                    bbox=_BACKING,
                    transform=axes.transAxes,
                )
                taken.append((*middle, half, _LINE_ROOM / 2))
                break


def _label_megabases(axes: Axes, span: Array, offset: float, name: str) -> None:
    ticks = np.array(MaxNLocator(10, steps=[1, 2, 5, 10]).tick_values(*span / 1e6))
    ticks = ticks[(ticks * 1e6 >= span[0]) & (ticks * 1e6 <= span[1])]
    axes.set_xticks(ticks * 1e6 + offset, [f"{tick:.9g}" for tick in ticks])
    axes.set_xlabel(f"Chromosome {canvas.label(name, 20)} (Mb)")


def _label_chromosomes(axes: Axes, centres: Array, labels: list[str], length: float) -> None:
    """Name as many as fit. Plain text is several times cheaper than ticks."""
    axes.set_xticks([])
    free_from = -1.0
    for centre, name in zip(centres.tolist(), labels, strict=True):
        text = canvas.label(name, 14)
        half = _LABEL_ROOM * len(text) / 2
        if centre - half >= free_from:
            axes.text(
                centre * length, -0.02, text, ha="center", va="top", transform=axes.get_xaxis_transform()
            )
            free_from = centre + half


def quantiles(findings: Findings) -> Figure:
    figure = canvas.panels(1, 3.5, 3.1)
    (axes,) = figure.axes
    observed = minus_log10(np.sort(findings.scan["P_MARGINAL"].to_numpy()))
    expected = minus_log10((np.arange(len(observed)) + 0.5) / len(observed))
    scale = _height_axis(axes, max(observed[0], expected[0], 1))
    axes.plot([0, expected[0]], [0, expected[0]], color="0.3", linewidth=0.7)
    canvas.dots(axes, expected, scale(observed), canvas.DARK_GREY)
    axes.set(xlabel="Expected −log₁₀ p", title=f"λ = {findings.inflation:.3f}")
    axes.set_xlim(left=0)
    return figure
