"""What a run found, in words for its log."""

import math
from typing import Any

from contra_cli.gwas.selection.evidence import TraitSummary
from contra_cli.outputs.annotation import genes_in_words
from contra_cli.outputs.report.findings import Findings
from contra_cli.wording import counted

_MOST_LISTED = 10


def describe_selection(trait: TraitSummary, findings: Findings, fdr: float) -> list[str]:
    """The top selections, and why any genome-wide scan hit is not among them."""
    selected, missed, name = findings.selected, findings.missed, trait.name
    cases = f", {trait.cases:,} of them cases" if trait.binary else ""
    found = counted(len(selected), "locus", "loci")
    lines = [f"{name}: {found} selected at FDR {fdr:g}, on {trait.samples:,} samples{cases}."]
    if selected.empty and missed.empty:
        return lines
    shown = selected.head(_MOST_LISTED)
    signals = findings.signals[findings.signals["LOCUS"].isin(shown["LOCUS"])].to_dict("records")
    for row in shown.to_dict("records"):
        lines.append(
            f"  {row['ID']}  {row['CHROM']}:{row['START']:.0f}-{row['END']:.0f}  Q {row['Q']:.1e}  "
            f"support: {row['SUPPORT']}{', but no neighbour confirms it' if row['UNCONFIRMED'] else ''}"
        )
        if trait.joint_share:
            lines += [
                f"    {_describe_signal(signal)}" for signal in signals if signal["LOCUS"] == row["LOCUS"]
            ]
    lines += _rest(len(selected))
    if len(missed):
        hits = counted(len(missed), "scan hit below 5e-8 was", "scan hits below 5e-8 were")
        lines.append(f"{name}: {hits} not selected.")
        lines += [
            f"  {hit['ID']}  {hit['CHROM']}:{hit['POS']:.0f}  scan P {hit['P_MARGINAL']:.1e}: {hit['REASON']}"
            for hit in missed.head(_MOST_LISTED).to_dict("records")
        ]
    return lines + _rest(len(missed))


def _describe_signal(signal: dict[Any, Any]) -> str:
    gene = f"; {genes_in_words(signal['GENE'])}" if isinstance(signal["GENE"], str) else ""
    if math.isnan(signal["SIGNAL"]):
        return f"too weak to place{gene}"
    size = counted(int(signal["SET_SIZE"]), "variant")
    return f"signal {signal['SIGNAL']:.0f}: {signal['ID']}, PIP {signal['PIP']:.2f}, in a set of {size}{gene}"


def _rest(total: int) -> list[str]:
    return [f"  and {total - _MOST_LISTED} more"] if total > _MOST_LISTED else []
