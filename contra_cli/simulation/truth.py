"""Selections scored against a simulation's causal variants."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

REACH = 250_000
PINNED = 0.95  # as a PIP


def score_selections(causal: pd.DataFrame, picks: pd.DataFrame) -> dict[str, float]:
    return score_first(causal, picks, [len(picks)])[0]


def score_first(causal: pd.DataFrame, picks: pd.DataFrame, counts: Iterable[int]) -> list[dict[str, float]]:
    """Compare the first so many picks (#CHROM, POS, START, END) with causal variants (CHROM, POS).

    `strict_fdp` is the share of picks with no causal variant inside. `found` and `fdp` also accept
    one within 250 kb of the lead, and a pick earns only the nearest. `padded_fdp` accepts one within
    250 kb of the pick's bounds.
    """
    names = pd.factorize(pd.concat([picks["#CHROM"].astype(str), causal["CHROM"].astype(str)]))[0]
    same = names[: len(picks), None] == names[len(picks) :]
    lead, start, end = (picks[name].to_numpy(np.int64)[:, None] for name in ("POS", "START", "END"))
    position = causal["POS"].to_numpy(np.int64)
    inside = same & (start <= position) & (position <= end)
    near = inside | (same & (np.abs(lead - position) <= REACH))
    padded = same & (start - REACH <= position) & (position <= end + REACH)
    errors = {"fdp": ~near.any(axis=1), "strict_fdp": ~inside.any(axis=1), "padded_fdp": ~padded.any(axis=1)}
    distances = np.where(near, np.abs(lead - position), np.inf)
    earned = [
        row.argmin() if is_near else None for row, is_near in zip(distances, near.any(axis=1), strict=True)
    ]
    return [
        {
            "selected": count,
            "found": len(set(earned[:count]) - {None}),
            **{name: is_false[:count].sum() / max(count, 1) for name, is_false in errors.items()},
            "width_kb": float((end - start)[:count].mean()) / 1000 if count else np.nan,
        }
        for count in counts
    ]


def mark_causal(causal: pd.DataFrame, snps: pd.DataFrame) -> pd.DataFrame:
    """The variants that have a PIP, with CAUSAL."""
    scored = snps[snps["PIP"].notna()]
    keys, causal_keys = (
        pd.MultiIndex.from_frame(table[[chromosome, "POS", "ID"]].astype(str))
        for table, chromosome in ((scored, "#CHROM"), (causal, "CHROM"))
    )
    return scored.assign(CAUSAL=keys.isin(causal_keys))


def score_sets(marked: pd.DataFrame) -> dict[str, float]:
    """Count the credible sets and the pinned variants, and those of each that are right."""
    sets, pinned = marked.groupby("SIGNAL")["CAUSAL"], marked["CAUSAL"][marked["PIP"] >= PINNED]
    return {
        "sets": sets.ngroups,
        "true_sets": sets.any().sum(),
        "set_size": sets.size().median(),
        "pinned": len(pinned),
        "true_pinned": pinned.sum(),
    }
