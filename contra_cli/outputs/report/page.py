"""The report as one offline HTML file."""

import base64
import math
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from contra_cli.outputs.report import canvas
from contra_cli.outputs.report.figures import cohort_figures, trait_figures
from contra_cli.outputs.report.findings import FIT_TOLERANCE, HIGH_FLANK_R2, Findings, TraitDigest

MOST_LOCI = 300
_RUNNERS_UP = 5
_MOST_FAILURES = 100
_DPI = 130

_STATUS_MEANINGS = {
    "lead": "Lead of its block",
    "pruned": "Represented by its block's lead",
    "maf": "Too rare (--maf)",
    "geno": "Too many missing calls (--geno)",
    "hwe": "Out of Hardy-Weinberg equilibrium (--hwe)",
    "monomorphic": "Monomorphic",
    "unplaced": "No chromosome or position",
    "y_or_mt": "On Y or MT",
    "multiallelic": "Multi-allelic",
    "excluded": "Left out by --extract, --exclude or --chr",
    "conditioned": "Used as a covariate (--condition-list)",
    "collinear": "Determined by the covariates",
    "ld_unconfirmed": "Suspected artefact: its LD neighbours do not confirm it",
    "ld_contradicted": "Suspected artefact: its LD neighbours contradict it",
    "differential_missingness": "Suspected artefact: missing calls follow the trait",
    "hwe_ancestry": "Suspected artefact: out of equilibrium given ancestry",
}


@dataclass(frozen=True)
class DrawnReport:
    """The figures and counts. The page comes last, so that it can hold every warning of the run."""

    images: dict[str, dict[str, Any]]
    traits: list[dict[str, Any]]
    template: jinja2.Template

    def write(self, prefix: str | Path, destination: Path, summary: dict[str, Any], fdr: float) -> None:
        page = self.template.render(
            summary | {"traits": self.traits},
            run=Path(prefix).name,
            fdr=fdr,
            images=self.images,
            meanings=_STATUS_MEANINGS,
            most_failures=_MOST_FAILURES,
            fit_tolerance=FIT_TOLERANCE,
            high_flank_r2=HIGH_FLANK_R2,
        )
        destination.write_text(page, encoding="utf-8", errors="replace")


def draw_report(summary: dict[str, Any], digests: Iterable[TraitDigest]) -> DrawnReport:
    """`digests` has one for each of the summary's traits, in order."""
    with canvas.report_style():
        drawn = DrawnReport(_images(cohort_figures(summary)), [], _template())
        for trait, digest in zip(summary["traits"], digests, strict=True):
            section = digest.findings and _section(digest.findings)
            drawn.traits.append(trait | {"counts": digest.counts, "section": section})
    return drawn


def _section(findings: Findings) -> dict[str, Any]:
    shown = findings.loci.head(min(len(findings.selected) + _RUNNERS_UP, MOST_LOCI))
    return {
        "images": _images(trait_figures(findings)),
        "loci": shown.to_dict("records"),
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
