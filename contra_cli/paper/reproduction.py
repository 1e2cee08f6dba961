"""Runs the paper's experiments, and writes their tables and figures."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from contra_cli import __version__
from contra_cli.outputs.atomic import staged_files
from contra_cli.outputs.names import output_path
from contra_cli.outputs.tsv import write_tsv
from contra_cli.paper import RUNS_PER_STUDY, celiac
from contra_cli.paper.experiments import EXPERIMENTS, PAPER_METHODS, TAILS, run_experiment
from contra_cli.paper.metrics import null_scores, selection_scores
from contra_cli.paper.plots import draw_null_quantiles, draw_sample_sizes
from contra_cli.paper.repetitions import saved_runs

_QUICK_SHRINK = 5


@dataclass(frozen=True)
class Reproduction:
    out: str
    work_dir: Path
    runs: int
    quick: bool
    seed: int
    threads: int

    def run(self, name: str) -> pd.DataFrame:
        """Write `OUT.NAME.tsv`, `OUT.NAME.runs.tsv` and any figure, and return the first."""
        draw: Callable[[Path], None] | None = None
        runs = self._celiac_runs() if name == "celiac" else self._synthetic_runs(name)
        if name == "celiac":
            summary = celiac.summarise_studies(runs)
        elif EXPERIMENTS[name][0].sampled_nulls:
            summary = _summarise(runs, null_scores)
            tables = {str(data): rows[list(PAPER_METHODS)] for data, rows in runs.groupby("DATA")}
            draw = partial(draw_null_quantiles, tables)
        else:
            summary = _summarise(runs, selection_scores)
            if name == "sample-size":
                draw = partial(draw_sample_sizes, summary[summary["TAIL"] == "draws"])
        with staged_files() as stage:
            write_tsv(summary, stage(output_path(self.out, f"{name}.tsv")))
            write_tsv(runs, stage(output_path(self.out, f"{name}.runs.tsv")))
            if draw:
                draw(stage(output_path(self.out, f"{name}.png")))
        return summary

    @property
    def _saved(self) -> Path:
        return self.work_dir / __version__  # Another version's runs may differ.

    def _celiac_runs(self) -> pd.DataFrame:
        design = celiac.QUICK_STUDY if self.quick else celiac.STUDY
        run = partial(celiac.run_study, design, self.threads)
        name = f"celiac.{design.samples}x{design.snps}"
        return saved_runs(self._saved, name, run, math.ceil(self.runs / RUNS_PER_STUDY), self.seed)

    def _synthetic_runs(self, name: str) -> pd.DataFrame:
        tables = {}
        for full_size in EXPERIMENTS[name]:
            experiment = full_size.shrunk(_QUICK_SHRINK) if self.quick else full_size
            run = partial(run_experiment, experiment)
            runs = saved_runs(self._saved, experiment.name, run, self.runs, self.seed, self.threads)
            tables[experiment.dataset, experiment.n_samples] = runs
        keys = ["DATA", "SAMPLES"]
        return pd.concat(tables, names=keys).reset_index(keys).reset_index(drop=True)


def _summarise(runs: pd.DataFrame, score: Callable[[pd.DataFrame, str], dict[str, float]]) -> pd.DataFrame:
    return pd.DataFrame(
        {"DATA": data, "SAMPLES": samples, "TAIL": tail, "METHOD": method} | score(rows, method + ending)
        for (data, samples), rows in runs.groupby(["DATA", "SAMPLES"])
        for tail, ending in TAILS.items()
        for method in PAPER_METHODS
    )
