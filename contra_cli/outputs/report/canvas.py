"""What every figure shares: colours, fixed margins, thinning and encoding."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from contra_cli.arrays import Array

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE = "#0072b2", "#d55e00"
DARK_GREY, LIGHT_GREY = "#8b929a", "#c3c8ce"
SCAN_LABEL = "Scan −log₁₀ p"

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # IDs and trait names are not formulas.
    "text.usetex": False,
    "font.family": "DejaVu Sans",
    "font.size": 9,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "savefig.bbox": "standard",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.use_mathtext": False,
    "axes.titlesize": 9,
    "axes.titley": 1.0,  # A fixed place spares measuring every tick label.
    "legend.frameon": False,
    "lines.markeredgewidth": 0,
    "pdf.fonttype": 42,
}
_CELLS_AN_INCH = 70
_LEFT, _RIGHT, _BOTTOM, _TOP = 0.62, 0.14, 0.48, 0.32  # inches around each panel


@contextmanager
def report_style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def panels(count: int, width: float, height: float, columns: int = 3) -> Figure:
    """A grid of panels of this size in inches. Margins are fixed, as layout engines draw twice."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure((width * columns, height * rows))
    for place in range(count):
        row, column = divmod(place, columns)
        axes = figure.add_axes(
            (
                (column + _LEFT / width) / columns,
                (rows - 1 - row + _BOTTOM / height) / rows,
                (1 - (_LEFT + _RIGHT) / width) / columns,
                (1 - (_BOTTOM + _TOP) / height) / rows,
            )
        )
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], min_n_ticks=3))
        axes.xaxis.set_label_coords(0.5, -0.27 / (height - _BOTTOM - _TOP))
        axes.yaxis.set_label_coords(-0.42 / (width - _LEFT - _RIGHT), 0.5)
    return figure


def thinned(x: Array, y: Array, columns: int = 300, rows: int = 200) -> Array:
    """The index of one point from each cell of a grid about as fine as the markers."""
    if not len(x):
        return np.empty(0, np.int64)

    def cell(values: Array, count: int) -> Array:
        return ((values - values.min()) * ((count - 1) / (np.ptp(values) or 1))).astype(np.int64)

    grid = np.full(columns * rows, -1)
    grid[cell(x, columns) * rows + cell(y, rows)] = np.arange(len(x))
    return grid[grid >= 0]


def dots(
    axes: Axes, x: Array, y: Array, colour: str, size: float = 3.2, marker: str = "o", **style: Any
) -> None:
    kept = thinned(x, y, round(axes.bbox.width / axes.figure.dpi * _CELLS_AN_INCH))
    axes.plot(x[kept], y[kept], linestyle="", marker=marker, color=colour, markersize=size, **style)


def legend_above(axes: Axes) -> None:
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=6, borderaxespad=0, handletextpad=0.4)


def label(text: object, most: int = 24) -> str:
    """A user's text, short and on one line."""
    printable = "".join(character if character.isprintable() else " " for character in str(text))
    return printable if len(printable) <= most else printable[: most - 1] + "…"


def encoded(figure: Figure, kind: str, dpi: int) -> bytes:
    """The figure as a PNG or PDF file, without the date or version that would make reruns differ."""
    metadata = {"png": {"Software": None}, "pdf": {"CreationDate": None}}[kind]
    options: dict[str, Any] = {"pil_kwargs": {"compress_level": 3}} if kind == "png" else {}
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=dpi, metadata=metadata, **options)
    return buffer.getvalue()
