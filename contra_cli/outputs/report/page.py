"""The report as one offline HTML file."""

import base64
import math
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure

from contra_cli.outputs.annotation import genes_in_words
from contra_cli.outputs.report import canvas
from contra_cli.outputs.report.figures import cohort_figures, trait_figures
from contra_cli.outputs.report.findings import FIT_TOLERANCE, HIGH_FLANK_R2, Findings, TraitDigest
from contra_cli.status import Status
from contra_cli.wording import counted

MOST_LOCI = 300
_RUNNERS_UP = 5
_MOST_MISSED = 50
_MOST_FAILURES = 100
_MOST_MEMBERS = 4  # of a set
_REGIONS_IN_ALL, _FEWEST_REGIONS, _MOST_REGIONS = 12, 2, 4  # of the page, and of a trait
_LARGEST_LOG_ODDS = 50
_DPI = 130


class DrawnReport:
    """The figures come first and the page last, so that it can hold every warning of the run."""

    def __init__(self, summary: dict[str, Any], n_drawn: int) -> None:
        self._most_regions = int(np.clip(_REGIONS_IN_ALL // n_drawn, _FEWEST_REGIONS, _MOST_REGIONS))
        with canvas.report_style():
            self._images = _images(cohort_figures(summary))
        self._template = _template()
        self._traits: list[dict[str, Any]] = []

    def add_trait(self, entry: dict[str, Any], digest: TraitDigest) -> None:
        section = None
        if digest.findings:
            with canvas.report_style():
                section = _section(digest.findings, self._most_regions)
        rank = not section, -digest.counts["selected"], np.nan_to_num(digest.counts["best_q"], nan=1)
        own = {"number": len(self._traits) + 1, "rank": rank, "counts": digest.counts, "section": section}
        self._traits.append(entry | own)

    def write(self, prefix: str | Path, destination: Path, summary: dict[str, Any], fdr: float) -> None:
        page = self._template.render(
            summary | {"traits": self._traits},
            run=Path(prefix).name,
            fdr=fdr,
            images=self._images,
            meanings={status.name: status.meaning for status in Status},
            most_failures=_MOST_FAILURES,
            fit_tolerance=FIT_TOLERANCE,
            high_flank_r2=HIGH_FLANK_R2,
        )
        destination.write_text(page, encoding="utf-8", errors="replace")


def _section(findings: Findings, most_regions: int) -> dict[str, Any]:
    shown = findings.loci.head(min(len(findings.selected) + _RUNNERS_UP, MOST_LOCI))
    return {
        "images": _images(trait_figures(findings, most_regions)),
        "loci": shown.to_dict("records"),
        "sets": _sets(findings),
        "has_pips": shown["PIP"].notna().any(),
        "has_genes": bool(findings.genes) and len(findings.signals) > 0,
        "missed": findings.missed.head(_MOST_MISSED).to_dict("records"),
        "statuses": findings.statuses,
    }


def _sets(findings: Findings) -> list[dict[Any, Any]]:
    members = findings.members.groupby("SIGNAL").head(_MOST_MEMBERS)
    listed: dict[float, list[tuple[str, float]]] = {}
    for signal, name, pip in members[["SIGNAL", "ID", "PIP"]].itertuples(index=False):
        listed.setdefault(signal, []).append((name, pip))
    sets = findings.signals.dropna(subset="SIGNAL").head(MOST_LOCI)
    return [row | {"members": listed.get(row["SIGNAL"], [])} for row in sets.to_dict("records")]


def _images(figures: Iterable[tuple[str, Figure]]) -> dict[str, dict[str, Any]]:
    return {
        name: {
            "data": base64.b64encode(canvas.encoded(figure, "png", _DPI)).decode(),
            "width": round(100 * figure.get_figwidth()),
        }
        for name, figure in figures
    }


def _number(value: float | None, form: str = ",.0f") -> str:
    return "NA" if value is None or math.isnan(value) else format(value, form)


def _template() -> jinja2.Template:
    folder = files(__package__) / "templates"
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (folder / name).read_text("utf-8")),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number=_number,
        percent=lambda share: f"{100 * share:.3g}%",
        counted=counted,
        genes_in_words=genes_in_words,
        odds=lambda log_odds: _number(math.exp(min(log_odds, _LARGEST_LOG_ODDS)), "#.3g").rstrip("."),
        label=canvas.label,
    )
    return environment.get_template("report.html")
