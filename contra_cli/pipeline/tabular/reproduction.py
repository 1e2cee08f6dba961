"""Runs the paper's experiments, and writes their tables and figures."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from contra_cli import __version__
from contra_cli.outputs.atomic import output_path, staged_files
from contra_cli.outputs.paper_figures import draw_null_quantiles, draw_sample_sizes
from contra_cli.outputs.tsv import write_tsv
from contra_cli.pipeline.tabular.experiments import EXPERIMENTS, PAPER_METHODS, TAILS, run_experiment
from contra_cli.pipeline.tabular.runs import saved_runs
from contra_cli.pipeline.tabular.scores import null_scores, selection_scores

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
        with threadpool_limits(1):
            runs = self._synthetic_runs(name)
        tests_all_features = name in ("fcauc", "sample-size")
        summary = _summarise(runs, selection_scores if tests_all_features else null_scores)
        with staged_files() as stage:
            write_tsv(summary, stage(output_path(self.out, f"{name}.tsv")))
            write_tsv(runs, stage(output_path(self.out, f"{name}.runs.tsv")))
            figure = output_path(self.out, f"{name}.png")
            if name == "sample-size":
                draw_sample_sizes(summary[summary["TAIL"] == "draws"], stage(figure))
            elif not tests_all_features:
                tables = {str(data): rows[list(PAPER_METHODS)] for data, rows in runs.groupby("DATA")}
                draw_null_quantiles(tables, stage(figure))
        return summary

    def _saved(self, name: str, run: Callable[[int], pd.DataFrame], threads: int) -> pd.DataFrame:
        # Another version's runs may not be this one's.
        return saved_runs(self.work_dir / __version__, name, run, self.runs, self.seed, threads)

    def _synthetic_runs(self, name: str) -> pd.DataFrame:
        runs = {}
        for full_size in EXPERIMENTS[name]:
            experiment = full_size.shrunk(_QUICK_SHRINK) if self.quick else full_size
            run = partial(run_experiment, experiment)
            runs[experiment.dataset, experiment.n_samples] = self._saved(experiment.name, run, self.threads)
        return (
            pd.concat(runs, names=["DATA", "SAMPLES"]).reset_index(["DATA", "SAMPLES"]).reset_index(drop=True)
        )


def _summarise(runs: pd.DataFrame, score: Callable[[pd.DataFrame, str], dict[str, float]]) -> pd.DataFrame:
    return pd.DataFrame(
        {"DATA": data, "SAMPLES": samples, "TAIL": tail, "METHOD": method} | score(rows, method + ending)
        for (data, samples), rows in runs.groupby(["DATA", "SAMPLES"])
        for tail, ending in TAILS.items()
        for method in PAPER_METHODS
    )
