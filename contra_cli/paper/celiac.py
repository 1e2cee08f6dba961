"""The paper's celiac table, on a simulated study of its shape. The real data are controlled-access."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from contra_cli.commands.api import run_gwas
from contra_cli.outputs.names import output_path
from contra_cli.paper.experiments import PAPER_METHODS
from contra_cli.paper.metrics import mean_with_error
from contra_cli.simulation.cohort import CohortDesign, simulate_cohort
from contra_cli.simulation.traits import TraitDesign
from contra_cli.simulation.truth import score_selections

STUDY = CohortDesign(samples=11_900, snps=2055, spacing=100_000)  # Pruning leaves about the paper's 1,759.
QUICK_STUDY = CohortDesign(samples=1200, snps=200, spacing=100_000, chromosomes=4)
_TRAIT = TraitDesign(nulls=0, causal=40, cases=3700 / 11_900)
_PAPER = {"resolution": "snp", "splits": 1, "train_fraction": 0.7, "screen": False}
_ANALYSES: dict[tuple[str, str], dict[str, Any]] = {
    **{("paper", method): _PAPER | {"resamples": 500} for method in PAPER_METHODS},
    **{("paper-saddlepoint", method): _PAPER for method in PAPER_METHODS},
    ("default", "contra"): {},
}


def run_study(design: CohortDesign, threads: int, seed: int) -> pd.DataFrame:
    """Simulate one study, and score each analysis of it at an FDR of 0.05."""
    rows = []
    with TemporaryDirectory() as folder:
        prefix = Path(folder, "study")
        simulate_cohort(prefix, design, _TRAIT, seed)
        causal = pd.read_csv(output_path(prefix, "truth.tsv"), sep="\t")
        for (recipe, method), options in _ANALYSES.items():
            started = time.process_time()
            (result,) = run_gwas(
                prefix, fdr=0.05, method=method, seed=seed, threads=threads, quiet=True, **options
            ).values()
            scores = score_selections(causal, result.loci[result.loci["SELECTED"] == 1])
            rows.append(
                {
                    "SEED": seed,
                    "RECIPE": recipe,
                    "METHOD": method,
                    "HYPOTHESES": (result.snps["STATUS"] == "lead").sum(),
                    "SELECTED": scores["selected"],
                    "PRECISION": 1 - scores["fdp"] if scores["selected"] else float("nan"),
                    "RECALL": scores["found"] / len(causal),
                    "CPU_SECONDS": time.process_time() - started,
                }
            )
    return pd.DataFrame(rows)


def summarise_studies(runs: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {"RECIPE": recipe, "METHOD": method}
        | mean_with_error(rows.drop(columns=["SEED", "RECIPE", "METHOD"]))
        for (recipe, method), rows in runs.groupby(["RECIPE", "METHOD"], sort=False)
    )
