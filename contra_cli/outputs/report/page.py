"""The report as one offline HTML file."""

import base64
import math
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from contra_cli.outputs.report import canvas
from contra_cli.outputs.report.figures import cohort_figures, trait_figures
from contra_cli.outputs.report.findings import FIT_TOLERANCE, HIGH_FLANK_R2, Findings, TraitDigest
from contra_cli.status import Status

MOST_LOCI = 300
_RUNNERS_UP = 5
_MOST_MISSED = 50
_MOST_FAILURES = 100
_DPI = 130


class DrawnReport:
    """The figures come first and the page last, so that it can hold every warning of the run."""

    def __init__(self, summary: dict[str, Any]) -> None:
        with canvas.report_style():
            self._images = _images(cohort_figures(summary))
        self._template = _template()
        self._traits: list[dict[str, Any]] = []

    def add_trait(self, entry: dict[str, Any], digest: TraitDigest) -> None:
        section = None
        if digest.findings:
            with canvas.report_style():
                section = _section(digest.findings)
        self._traits.append(entry | {"counts": digest.counts, "section": section})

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


def _section(findings: Findings) -> dict[str, Any]:
    shown = findings.loci.head(min(len(findings.selected) + _RUNNERS_UP, MOST_LOCI))
    return {
        "images": _images(trait_figures(findings)),
        "loci": shown.to_dict("records"),
        "missed": findings.missed.head(_MOST_MISSED).to_dict("records"),
        "statuses": findings.statuses,
    }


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
        counted=lambda count, one, many=None: f"{count:,} {one if count == 1 else many or one + 's'}",
        label=canvas.label,
    )
    return environment.get_template("report.html")
