"""What a run found, in words for its log."""

from contra_cli.gwas.selection.evidence import TraitSummary
from contra_cli.outputs.report.findings import Findings

_MOST_LISTED = 10


def describe_selection(trait: TraitSummary, findings: Findings, fdr: float) -> list[str]:
    """The top selections, and why any genome-wide scan hit is not among them."""
    selected, missed, name = findings.selected, findings.missed, trait.name
    noun = "locus" if len(selected) == 1 else "loci"
    cases = f", {trait.cases:,} of them cases" if trait.binary else ""
    lines = [f"{name}: {len(selected)} {noun} selected at FDR {fdr:g}, on {trait.samples:,} samples{cases}."]
    lines += _listed(
        [
            f"{row['ID']}  {row['CHROM']}:{row['START']:.0f}-{row['END']:.0f}  Q {row['Q']:.1e}  "
            f"support: {row['SUPPORT']}{', but no neighbour confirms it' if row['UNCONFIRMED'] else ''}"
            for row in selected.head(_MOST_LISTED).to_dict("records")
        ],
        len(selected),
    )
    if len(missed):
        lines.append(f"{name}: {len(missed)} scan hit(s) below 5e-8 were not selected.")
        reasons = [
            f"{hit['ID']}  {hit['CHROM']}:{hit['POS']:.0f}  scan P {hit['P_MARGINAL']:.1e}: {hit['REASON']}"
            for hit in missed.head(_MOST_LISTED).to_dict("records")
        ]
        lines += _listed(reasons, len(missed))
    return lines


def _listed(items: list[str], total: int) -> list[str]:
    more = [f"and {total - len(items)} more"] if total > len(items) else []
    return [f"  {line}" for line in [*items, *more]]
