"""False discovery rate control."""

import numpy as np

from contra_cli.arrays import Array


def dependence_penalty(n_tests: int, correction: str) -> float:
    """The factor that Benjamini-Yekutieli (`by`) pays over Benjamini-Hochberg (`bh`)."""
    return float((1 / np.arange(1, n_tests + 1)).sum()) if correction == "by" else 1.0


def q_values(p: Array, correction: str = "bh") -> Array:
    """The least FDR at which each test is selected.

    scipy.stats has the same function, but importing it would add half a second to every run.
    """
    order = np.argsort(p, kind="stable")
    scaled = p[order] * len(p) / np.arange(1, len(p) + 1) * dependence_penalty(len(p), correction)
    q = np.empty(len(p))
    q[order] = np.minimum.accumulate(scaled[::-1])[::-1].clip(max=1)
    return q


def harmonic_mean(hypotheses: Array, p: Array, weights: Array, n_hypotheses: int, n_splits: int) -> Array:
    """1 / mean over splits of weight / p, where an untested split adds 0, capped at 1.

    See Wilson (2019), PNAS 116:1195.
    """
    return 1 / np.maximum(np.bincount(hypotheses, weights / p, n_hypotheses) / n_splits, 1)
