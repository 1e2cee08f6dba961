"""Selections scored against a simulation's causal variants."""

import numpy as np
import pandas as pd

REACH = 250_000


def score_selections(causal: pd.DataFrame, picks: pd.DataFrame) -> dict[str, float]:
    """Compare picks (#CHROM, POS, START, END) with causal variants (CHROM, POS).

    `strict_fdp` is the share of picks with no causal variant inside. `found` and `fdp` also accept
    one within 250 kb of the lead, and a pick earns only the nearest. `padded_fdp` accepts one within
    250 kb of the pick's bounds.
    """
    same = picks["#CHROM"].astype(str).to_numpy(object)[:, None] == causal["CHROM"].astype(str).to_numpy(
        object
    )
    lead, start, end = (picks[name].to_numpy(np.int64)[:, None] for name in ("POS", "START", "END"))
    position = causal["POS"].to_numpy(np.int64)
    inside = same & (start <= position) & (position <= end)
    near = inside | (same & (np.abs(lead - position) <= REACH))
    padded = same & (start - REACH <= position) & (position <= end + REACH)
    distances = np.where(near, np.abs(lead - position), np.inf)[near.any(axis=1)]
    return {
        "selected": len(picks),
        "found": len({row.argmin() for row in distances}),
        "fdp": (~near.any(axis=1)).sum() / max(len(picks), 1),
        "strict_fdp": (~inside.any(axis=1)).sum() / max(len(picks), 1),
        "padded_fdp": (~padded.any(axis=1)).sum() / max(len(picks), 1),
        "width_kb": float((end - start).mean()) / 1000 if len(picks) else np.nan,
    }
