"""What a run found, in words for its log."""

from typing import Any

import pandas as pd

from contra_cli.gwas.selection.discoveries import TraitResult
from contra_cli.gwas.selection.evidence import TraitSummary
from contra_cli.outputs.report.findings import GENOME_WIDE
from contra_cli.status import ARTEFACTS

_MOST_LISTED = 10
_HIGHLY_PREDICTED = 0.7


def describe_selection(trait: TraitSummary, result: TraitResult, fdr: float) -> list[str]:
    """The top selections, and why any genome-wide scan hit is not among them."""
    selected = result.loci[result.loci["SELECTED"] == 1]
    name = trait.name
    noun = "locus" if len(selected) == 1 else "loci"
    cases = f", {trait.cases:,} of them cases" if trait.binary else ""
    lines = [f"{name}: {len(selected)} {noun} selected at FDR {fdr:g}, on {trait.samples:,} samples{cases}."]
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
    more = [f"and {total - len(items)} more"] if total > len(items) else []
    return [f"  {line}" for line in [*items, *more]]


def _why_not(hit: dict[Any, Any], tested: pd.DataFrame) -> str:
    if hit["STATUS"] in ARTEFACTS:
        return f"it may be a calling error ({hit['STATUS']})"
    if pd.isna(hit["LOCUS"]):
        return "pruning removed it before testing"
    if hit["LOCUS"] not in tested.index or tested.loc[hit["LOCUS"], "TESTED_SHARE"] < 0.5:
        return "other loci in the model explain it"
    locus = tested.loc[hit["LOCUS"]]
    if locus["FLANK_R2"] > _HIGHLY_PREDICTED:
        return f"its flanks predict it (r2 {locus['FLANK_R2']:.2f}), so it cannot be placed in this block"
    return f"given its flanks and any relatives, the held-out evidence falls short (Q {locus['Q']:.2g})"
