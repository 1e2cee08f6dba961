"""Realised FDR and power on simulated traits, beside the ordinary scan's."""

import numpy as np
import pandas as pd
from scipy import special

from contra_cli.arrays import Array
from contra_cli.genotypes.ld import SKETCH_SAMPLES, sketch_r2
from contra_cli.gwas.selection.discoveries import select_loci
from contra_cli.gwas.selection.evidence import Evidence
from contra_cli.pipeline import stages
from contra_cli.pipeline.study import Study
from contra_cli.simulation.truth import mark_causal, score_first, score_selections, score_sets
from contra_cli.status import GENOME_WIDE

SCAN_THRESHOLDS = np.r_[GENOME_WIDE, 10.0 ** np.arange(-12, -3.4, 0.1)]
_CLUMP_R2 = 0.01
_CLUMP_BASE_PAIRS = 10**6
_CLUMP_CHI_SQUARED = 16  # A weaker correlation in the sketch is noise.


def clumped_scan(study: Study, evidence: Evidence) -> pd.DataFrame:
    """The scan's index variants, best first, each given its block's span as ours are."""
    passed = study.get(stages.passed)
    loci = study.get(stages.loci)
    p = evidence.variants.p[study.inputs.listing.candidates[passed.rows]]
    hits = np.flatnonzero(p < SCAN_THRESHOLDS.max())
    sites = passed.sites.where(hits)
    block = loci.block_of[hits]
    start = np.where(block >= 0, passed.sites.position[loci.blocks.starts[block]], sites.position)
    end = np.where(block >= 0, passed.sites.position[loci.blocks.stops[block] - 1], sites.position)
    chosen = []
    if len(hits):
        sketch = study.get(stages.sketcher).of_all(passed.genotypes.take(hits))
        least_r2 = max(_CLUMP_R2, _CLUMP_CHI_SQUARED / min(passed.n_samples, SKETCH_SAMPLES))
        free = np.ones(len(hits), bool)
        r2 = np.empty(len(hits))
        for k in np.argsort(p[hits], kind="stable"):
            if free[k]:
                chosen.append(k)
                reach = max(_CLUMP_BASE_PAIRS, 2 * (end[k] - start[k]))
                is_near = np.abs(sites.position - sites.position[k]) <= reach
                near = np.flatnonzero(is_near & (sites.sequence == sites.sequence[k]))
                sketch_r2(sketch, k, near, r2)
                free[near[r2[: len(near)] > least_r2]] = False
    chromosome = study.inputs.variants(passed.rows[hits])["CHROM"].to_numpy()
    columns = {"#CHROM": chromosome, "POS": sites.position, "START": start, "END": end, "P": p[hits]}
    return pd.DataFrame(columns).iloc[chosen]


def score_trait(study: Study, truth: pd.DataFrame, levels: list[float], trait: int) -> pd.DataFrame:
    """A row for each FDR level of the test and each threshold of the scan."""
    evidence = study.get(stages.evidence, trait)
    name = evidence.trait.name
    causal = truth[truth["TRAIT"] == name]
    settings, rows = study.inputs.settings, []
    for level in levels:
        result = select_loci(evidence, study.inputs.fileset.variants, level, settings.correction)
        scores = score_selections(causal, result.loci[result.loci["SELECTED"] == 1])
        scores |= score_sets(mark_causal(causal, result.snps))
        rows.append({"method": settings.method, "threshold": level, **scores})
    scan = clumped_scan(study, evidence)
    at_cuts = score_first(causal, scan, scan["P"].to_numpy().searchsorted(SCAN_THRESHOLDS))
    rows += [
        {"method": "scan", "threshold": cut, **own} for cut, own in zip(SCAN_THRESHOLDS, at_cuts, strict=True)
    ]
    return pd.DataFrame(rows).assign(trait=name, causal=len(causal))


def _binomial_interval(total: float, n: float) -> tuple[float, float]:
    low = special.betaincinv(total, n - total + 1, 0.025) if total else 0
    return low, special.betaincinv(total + 1, n - total, 0.975) if total < n else 1


def _mean_and_interval(values: Array, name: str, most: float = np.inf) -> dict[str, float]:
    """A 95% interval: exact for yes/no outcomes, and Student's otherwise."""
    n, mean, total = len(values), values.mean(), values.sum()
    if most == 1 and np.isin(values, (0, 1)).all():
        low, high = _binomial_interval(total, n)
    else:
        margin = special.stdtrit(n - 1, 0.975) * values.std(ddof=1) / np.sqrt(n) if n > 1 else np.inf
        low, high = max(mean - margin, 0), min(mean + margin, most)
    return {name: mean, f"{name}_LOW": low, f"{name}_HIGH": high}


def summarise_sets(scores: pd.DataFrame) -> dict[str, float]:
    """Counts are means over traits, and shares are pooled. The scan has none."""
    sets, covering, pinned, right = scores[["sets", "true_sets", "pinned", "true_pinned"]].sum()
    low, high = _binomial_interval(covering, sets) if sets else (np.nan, np.nan)
    return {
        "SETS": scores["sets"].mean(),
        "COVERAGE": covering / sets if sets else np.nan,
        "COVERAGE_LOW": low,
        "COVERAGE_HIGH": high,
        "SET_SIZE": scores["set_size"].median() if sets else np.nan,
        "PINNED": scores["pinned"].mean(),
        "PINNED_RIGHT": right / pinned if pinned else np.nan,
    }


def summarise_scores(scores: pd.DataFrame) -> pd.DataFrame:
    """Means over traits: for the test, for the scan at 5e-8, and for the scan at the test's realised FDR.

    That last threshold is picked with the truth in hand, which no user of a scan could do.
    """
    rows = []
    for null, own in scores.groupby(scores["causal"] == 0):
        scan = dict(list(own[own["method"] == "scan"].groupby("threshold")))
        settings = [
            (*key, table) for key, table in own[own["method"] != "scan"].groupby(["method", "threshold"])
        ]
        for _, level, table in [] if null else list(settings):
            matched = [cut for cut in scan if scan[cut]["fdp"].mean() <= table["fdp"].mean()]
            settings += (
                [(f"scan matched to FDR {level:g}", max(matched), scan[max(matched)])] if matched else []
            )
        for method, threshold, table in [*settings, ("scan", GENOME_WIDE, scan[GENOME_WIDE])]:
            rows.append(
                {
                    "TRAITS": "null" if null else "causal",
                    "N_TRAITS": len(table),
                    "CAUSAL": table["causal"].max(),
                    "METHOD": method,
                    "THRESHOLD": threshold,
                    "SELECTED": table["selected"].mean(),
                    **_mean_and_interval(table["found"].to_numpy(), "FOUND"),
                    **_mean_and_interval(table["fdp"].to_numpy(), "FDR", 1),
                    **_mean_and_interval(table["strict_fdp"].to_numpy(), "STRICT_FDR", 1),
                    "WIDTH_KB": table["width_kb"].mean(),
                    **summarise_sets(table),
                }
            )
    return pd.DataFrame(rows)
