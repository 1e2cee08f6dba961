"""Regional plots: the scan coloured by LD, each variant's PIP, and the genes, on one axis."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from contra_cli.gwas.selection.regions import LEAST_R2, region_around
from contra_cli.outputs.report import canvas
from contra_cli.outputs.report.findings import Findings, minus_log10
from contra_cli.outputs.report.scan_figures import chromosome_numbers
from contra_cli.status import GENOME_WIDE

_CANDIDATE_REGIONS = 3
_WIDTH, _SCAN_INCHES = 10.5, 2.1
_LD_EDGES = np.array([LEAST_R2, 0.4, 0.6, 0.8])
_LD_COLOURS = [canvas.LIGHT_GREY, "#56b4e9", "#009e73", "#e69f00", canvas.ORANGE]
_LD_LABELS = ["r² with the lead < 0.2", "0.2–0.4", "0.4–0.6", "0.6–0.8", "> 0.8"]
_SET_COLOURS = [canvas.BLUE, "#cc79a7", "#009e73", "#e69f00", "#56b4e9"]
# The tracks share one pair of axes, which draws far faster than three. The scan runs from 0 to 1.
_PIP_FLOOR, _PIP_HEIGHT = -0.48, 0.32
_GENE_LANES, _LANE_HEIGHT = 4, 0.125
_LETTER_WIDTH = 0.007  # of the axis
_LEAST_DRAWN_PIP = 0.01


def plotted_loci(findings: Findings, most: int) -> pd.DataFrame:
    """The best selected loci, or the best candidates if none is selected."""
    return (findings.selected if len(findings.selected) else findings.loci.head(_CANDIDATE_REGIONS)).head(
        most
    )


def regions(findings: Findings, most: int) -> Figure:
    loci = plotted_loci(findings, most)
    has_pips = findings.scan["PIP"].notna().any()
    gene_top = (_PIP_FLOOR if has_pips else 0) - 0.05
    bottom = gene_top - (_GENE_LANES * _LANE_HEIGHT if findings.genes else 0)
    figure = canvas.panels(len(loci), _WIDTH, 0.8 + _SCAN_INCHES * (1 - bottom), columns=1)
    chromosome, labels, number_of = chromosome_numbers(findings.scan)
    positions = findings.scan["POS"].to_numpy()
    for axes, locus in zip(figure.axes, loci.to_dict("records"), strict=True):
        number = number_of.get(str(locus["CHROM"]), -1)
        low, high = region_around(locus["START"], locus["END"])
        near = findings.scan[(chromosome == number) & (positions >= low) & (positions <= high)]
        axes.axvspan(locus["START"] / 1e6, locus["END"] / 1e6, color="#eef2f6", linewidth=0)
        ticks = _draw_scan(axes, near, locus, findings.partners.get(str(int(locus["LOCUS"]))))
        if has_pips:
            ticks |= _draw_pips(axes, near[near["PIP"].notna()])
        if findings.genes:
            genes = findings.genes.between(str(locus["CHROM"]), int(low), int(high))
            _draw_genes(axes, genes, locus["POS"], (low, high), gene_top)
        axes.set_yticks(list(ticks), list(ticks.values()))
        axes.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
        axes.set(xlim=(low / 1e6, high / 1e6), ylim=(bottom, 1))
        axes.set_xlabel(f"Chromosome {canvas.label(labels[number], 20)} (Mb)")
        axes.set_title(f"{canvas.label(locus['ID'], 32)}   Q = {locus['Q']:.2g}", loc="left", weight="bold")
    return figure


def _name_track(axes: Axes, name: str, middle: float) -> None:
    axes.text(
        -0.05, middle, name, rotation=90, ha="center", va="center", transform=axes.get_yaxis_transform()
    )


def _draw_scan(axes: Axes, near: pd.DataFrame, locus: dict, partners: dict | None) -> dict[float, str]:
    """Returns its ticks."""
    x, heights = near["POS"].to_numpy() / 1e6, minus_log10(near["P_MARGINAL"].to_numpy())
    threshold = -np.log10(GENOME_WIDE)
    top = 1.08 * heights.max(initial=threshold)
    axes.axhline(threshold / top, color="0.3", linewidth=0.7, linestyle="--")
    axes.axhline(0, color="0.6", linewidth=0.6)
    if partners:
        r2 = pd.Series(partners["r2"], partners["rows"]).reindex(near.index, fill_value=0).to_numpy()
        classes = _LD_EDGES.searchsorted(r2, "right")
        for k, (colour, text) in enumerate(zip(_LD_COLOURS, _LD_LABELS, strict=True)):
            canvas.dots(axes, x[classes == k], heights[classes == k] / top, colour, 5 if k else 4, label=text)
    else:
        canvas.dots(axes, x, heights / top, canvas.DARK_GREY, 4)
    lead = locus["POS"] / 1e6, minus_log10(locus["P_MARGINAL"]) / top
    axes.plot(*lead, "D", color="#4b2991", markersize=7, mew=0.6, mec="white", label="Lead")
    if axes is axes.figure.axes[0]:
        canvas.legend_above(axes)
    _name_track(axes, canvas.SCAN_LABEL, 0.5)
    ticks = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, top)
    return {tick / top: f"{tick:g}" for tick in ticks if tick <= top}


def _draw_pips(axes: Axes, scored: pd.DataFrame) -> dict[float, str]:
    """A stem for each variant, in its set's colour. Returns the ticks."""
    axes.axhline(_PIP_FLOOR, color="0.6", linewidth=0.6)
    drawn = scored[(scored["PIP"] >= _LEAST_DRAWN_PIP) | scored["SIGNAL"].notna()]
    for signal, own in drawn.groupby(drawn["SIGNAL"].fillna(0)):
        colour = _SET_COLOURS[int(signal) % len(_SET_COLOURS)] if signal else canvas.DARK_GREY
        x, y = own["POS"].to_numpy() / 1e6, _PIP_FLOOR + _PIP_HEIGHT * own["PIP"].to_numpy()
        axes.vlines(x, _PIP_FLOOR, y, colour, linewidth=0.8)
        canvas.dots(axes, x, y, colour, 5 if signal else 3.5)
        if signal:
            place = x[y.argmax()], y.max()
            style = {"textcoords": "offset points", "color": colour, "fontsize": 8, "va": "center"}
            axes.annotate(f"Set {signal:.0f}", place, (5, 3), **style)  # type: ignore[arg-type]
    _name_track(axes, "PIP", _PIP_FLOOR + _PIP_HEIGHT / 2)
    return {_PIP_FLOOR: "0", _PIP_FLOOR + _PIP_HEIGHT: "1"}


def _draw_genes(axes: Axes, genes: pd.DataFrame, lead: float, span: tuple[float, float], top: float) -> None:
    """Those nearest the lead are placed first. One whose name has no room is a grey bar without it."""
    low, high = span
    starts, ends = (genes[name].to_numpy(float).clip(low, high) for name in ("START", "END"))
    order = np.lexsort((np.maximum(starts - lead, lead - ends), ~genes["CODING"].to_numpy(bool)))
    lanes: list[list[tuple[float, float]]] = [[] for _ in range(_GENE_LANES - 1)]
    heights = np.full(len(genes), top - _LANE_HEIGHT * (_GENE_LANES - 0.5))
    is_named = np.zeros(len(genes), bool)
    names, strands = genes["NAME"].tolist(), genes["STRAND"].tolist()
    for k in order.tolist():
        text = {"+": "{}→", "-": "←{}"}.get(strands[k], "{}").format(canvas.label(names[k], 18))
        half = _LETTER_WIDTH * (len(text) + 2) * (high - low) / 2
        middle = np.clip((starts[k] + ends[k]) / 2, low + half, high - half)
        left, right = min(starts[k], middle - half), max(ends[k], middle + half)
        for number, lane in enumerate(lanes):
            if all(right < first or last < left for first, last in lane):
                lane.append((left, right))
                heights[k], is_named[k] = top - _LANE_HEIGHT * (number + 0.85), True
                axes.text(middle / 1e6, heights[k] + 0.025, text, ha="center", fontsize=7, style="italic")
                break
    ends = np.maximum(ends, starts + 0.0015 * (high - low))  # so that a short gene shows
    axes.hlines(
        heights, starts / 1e6, ends / 1e6, np.where(is_named, "#1c3f66", canvas.DARK_GREY).tolist(), lw=3
    )
    _name_track(axes, "Genes", top - _LANE_HEIGHT * _GENE_LANES / 2)
