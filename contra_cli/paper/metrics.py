"""How the paper scores a set of runs."""

import pandas as pd
from scipy.stats import kstest
from sklearn.metrics import auc, roc_curve

from contra_cli.arrays import Array
from contra_cli.inference.fdr import q_values

FDR = 0.1  # The paper's
_TAIL_LEVEL = 0.05


def fcauc_ratio(p: Array, important: Array, selected: Array) -> float:
    """The ROC curve's mean height up to the selection's false positive rate. At a rate of 0, its power.

    Tied p-values join by a straight line, as if they were ranked at random.
    """
    rate = selected[~important].mean()
    if not rate:
        return float(selected[important].mean())
    false_rates, true_rates, _ = roc_curve(important, -p, drop_intermediate=False)
    within = false_rates <= rate + 1e-12
    return float(auc(false_rates[within], true_rates[within]) / rate)


def mean_with_error(scores: pd.DataFrame) -> dict[str, float]:
    """The number of runs, then each column's mean and standard error."""
    summary = {"RUNS": float(len(scores))}
    for name, column in scores.items():
        summary |= {str(name): column.mean(), f"{name}_SE": column.sem()}
    return summary


def selection_scores(runs: pd.DataFrame, column: str) -> dict[str, float]:
    """FCAUC ratio, power and false discovery proportion of Benjamini-Hochberg."""
    scores = []
    for _, run in runs.groupby("SEED"):
        p, important = run[column].to_numpy(float), run["IMPORTANT"].to_numpy(bool)
        selected = q_values(p) <= FDR
        fdp = selected[~important].sum() / max(selected.sum(), 1)
        scores.append((fcauc_ratio(p, important, selected), selected[important].mean(), fdp))
    return mean_with_error(pd.DataFrame(scores, columns=["FCAUC", "POWER", "FDP"]))


def null_scores(runs: pd.DataFrame, column: str) -> dict[str, float]:
    """How null p-values depart from uniform. `KS_P_DEFLATED` is one-sided, against too many small ones."""
    p = runs[column]
    by_run = pd.DataFrame({"MEAN_P": p, "BELOW_0.05": p <= _TAIL_LEVEL}).groupby(runs["SEED"]).mean()
    return mean_with_error(by_run) | {
        "KS_P": kstest(p, "uniform").pvalue,
        "KS_P_DEFLATED": kstest(p, "uniform", alternative="greater").pvalue,
    }
