"""Combining the splits, and the FDR."""

import numpy as np
import pandas as pd
from scipy import stats


def combine(cohort, tests, sound, scan_z, n_splits):
    """A row for each block with a sound variant. `tests` has a row for each test of each split."""
    tests = tests[sound[tests["variant"]]]
    support = np.bincount(tests["variant"], tests["share"], len(sound))
    blocks = np.unique(cohort.blocks[sound])
    variants, shares, p = (tests[name].to_numpy() for name in ("variant", "share", "p"))
    rows = []
    for block in blocks:
        members = np.flatnonzero(sound & (cohort.blocks == block))
        own = cohort.blocks[variants] == block
        untested = n_splits - own.sum()
        rows.append(
            {
                "LOCUS": block + 1,
                "lead": max(members, key=lambda variant: (support[variant], abs(scan_z[variant]))),
                "TESTED_SHARE": own.sum() / n_splits,
                "P": n_splits / (np.sum(1 / p[own]) + untested),
                "P_WEIGHTED": 1 / max(np.sum(len(blocks) * shares[own] / p[own]) / n_splits, 1),
            }
        )
    table = pd.DataFrame(rows).set_index("LOCUS")
    return table.assign(Q=stats.false_discovery_control(table["P_WEIGHTED"]))
