"""What a run found, in words for the log and in counts for the report."""

import logging
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from contra_cli import __version__
from contra_cli.arrays import Array
from contra_cli.outputs.report.findings import GENOME_WIDE
from contra_cli.pipeline import covariates, loci, qc, relatives, structure, traits
from contra_cli.pipeline.cohort import count_statuses
from contra_cli.pipeline.selection import TraitResult
from contra_cli.pipeline.stage import Study

log = logging.getLogger(__name__)

_MOST_LISTED = 10
_HIGHLY_PREDICTED = 0.7
_FEWEST_IN_A_CELL = 5  # A smaller count could single a person out.
_DENSITY_CELLS = 40


def summarise_run(study: Study) -> dict[str, Any]:
    cohort, kept, passed = study.cohort, qc.kept_samples(study), qc.passed(study)
    families, components = relatives.families(study), study.load(structure.pca)
    pairs = range(0, min(len(components["values"]) - 1, 4), 2)
    return {
        "format": 1,
        "version": __version__,
        "settings": asdict(study.settings),
        "samples": {
            "read": len(kept),
            "removed by --keep or --remove": int((~cohort.chosen).sum()),
            "removed by --mind": int((cohort.chosen & ~kept).sum()),
            "passed QC": int(kept.sum()),
        },
        "variants": {
            "read": len(cohort.variants),
            **{f"left out: {name}": count for name, count in count_statuses(passed.status).items()},
            "passed QC": int(passed.in_scope.sum()),
        },
        "blocks": loci.loci(study).n_testable,
        "related_pairs": len(families.pairs),
        "families": int((np.bincount(families.labels) > 1).sum()),
        "pcs": {
            "eigenvalues": components["values"].tolist(),
            "densities": [_density(components["vectors"], first) for first in pairs],
        },
    }


def warn_against_pooling(study: Study) -> None:
    passed = qc.passed(study)
    if study.settings.chr or passed.table["CODE"][passed.in_scope].nunique() == 1:
        log.warning(
            "This run tests only part of a genome. Selections of separate runs cannot be pooled, as their "
            "joint FDR can be several times --fdr. For one FDR, give all the chromosomes to one run, without "
            "--chr: repeat --bfile or use --bfile-list, and on a cluster use `contra-gwas plan`."
        )


def _density(vectors: Array, first: int) -> dict[str, Any]:
    cells = int(np.clip(np.sqrt(len(vectors) / 4), 8, _DENSITY_CELLS))
    # The extremes are single people's values, so the axes stop short of them.
    spans = np.quantile(vectors[:, first : first + 2], [0.002, 0.998], axis=0).T.round(3) + np.array(
        [-1e-3, 1e-3]
    )
    counts, x_edges, y_edges = np.histogram2d(vectors[:, first], vectors[:, first + 1], cells, spans)
    counts[counts < _FEWEST_IN_A_CELL] = 0
    return {
        "x": f"PC{first + 1}",
        "y": f"PC{first + 2}",
        "x_edges": x_edges.tolist(),
        "y_edges": y_edges.tolist(),
        "counts": counts.astype(int).tolist(),
    }


def summarise_trait(study: Study, trait: int) -> dict[str, Any]:
    response = traits.response(study, trait)
    return {
        "name": study.cohort.traits[trait].name,
        "binary": response.family.binary,
        "samples": int(response.known.sum()),
        "cases": int(response.scores.sum()) if response.family.binary else None,
        "covariates": covariates.design(study).names,
    }


def describe_selection(trait: dict[str, Any], result: TraitResult, fdr: float) -> list[str]:
    """The top selections, and why any genome-wide scan hit is not among them."""
    selected = result.loci[result.loci["SELECTED"] == 1]
    name, noun = trait["name"], "locus" if len(selected) == 1 else "loci"
    cases = f", {trait['cases']:,} of them cases" if trait["binary"] else ""
    lines = [
        f"{name}: {len(selected)} {noun} selected at FDR {fdr:g}, on {trait['samples']:,} samples{cases}."
    ]
    lines += _listed(
        [
            f"{row['ID']}  {row['#CHROM']}:{row['START']}-{row['END']}  P {row['P']:.1e}  Q {row['Q']:.1e}"
            for row in selected.head(_MOST_LISTED).to_dict("records")
        ],
        len(selected),
    )
    snps = result.snps
    hits = snps[(snps["P_MARGINAL"] < GENOME_WIDE) & ~(snps["LOCUS_Q"] <= fdr)].sort_values(
        "P_MARGINAL", kind="stable"
    )
    hits = hits[hits["LOCUS"].isna() | ~hits["LOCUS"].duplicated()]
    if len(hits):
        lines.append(f"{name}: {len(hits)} scan hit(s) below 5e-8 were not selected.")
        tested = result.loci.set_index("LOCUS")
        reasons = [
            f"{hit['ID']}  {hit['#CHROM']}:{hit['POS']}  scan P {hit['P_MARGINAL']:.1e}: "
            + _why_not(hit, tested)
            for hit in hits.head(_MOST_LISTED).to_dict("records")
        ]
        lines += _listed(reasons, len(hits))
    return lines


def _listed(items: list[str], total: int) -> list[str]:
    return [f"  {item}" for item in items] + [f"  and {total - len(items)} more"] * (total > len(items))


def _why_not(hit: dict[Any, Any], tested: pd.DataFrame) -> str:
    if hit["STATUS"] not in ("lead", "pruned"):
        return f"it may be a calling error ({hit['STATUS']})"
    if pd.isna(hit["LOCUS"]):
        return "pruning removed it before testing"
    if hit["LOCUS"] not in tested.index or tested.loc[hit["LOCUS"], "TESTED_SHARE"] < 0.5:
        return "other loci in the model explain it"
    locus = tested.loc[hit["LOCUS"]]
    if locus["FLANK_R2"] > _HIGHLY_PREDICTED:
        return f"its flanks predict it (r2 {locus['FLANK_R2']:.2f}), so it cannot be placed in this block"
    return f"given its flanks and any relatives, the held-out evidence falls short (Q {locus['Q']:.2g})"
