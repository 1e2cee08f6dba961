"""What a trait's tables say, at one false discovery rate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from contra_cli.arrays import Array
from contra_cli.inputs.genes import Genes
from contra_cli.outputs.saved import TEXT_COLUMNS
from contra_cli.status import ARTEFACTS, GENOME_WIDE, Shortfall

Key = TypeVar("Key")

SMALLEST_P = 1e-300
# A conditional is called poor when its residual variance is off by more than this factor.
FIT_TOLERANCE = 1.2
HIGH_FLANK_R2 = 0.9
_FULL_SECTIONS = 6

SNP_COLUMNS = ["CHROM", "POS", "ID", "P_MARGINAL", "LOCUS", "STATUS"]
LOCUS_COLUMNS = [
    *("CHROM", "POS", "ID", "START", "END", "N_SNPS", "P", "Q", "A1", "BETA", "SE", "P_MARGINAL"),
    *("LOCUS", "TESTED_SHARE", "FLANK_R2", "CONDITIONAL_FIT"),
]
SIGNAL_COLUMNS = [
    "CHROM",
    "POS",
    "ID",
    "LOCUS",
    "SIGNAL",
    "PIP",
    "SET_SIZE",
    "START",
    "END",
    "GENE",
    "CHANCE",
]
# The report does without these, as earlier releases' tables lack some.
LATER_SNP_COLUMNS = ["REF", "A1_FREQ", "PIP", "SIGNAL"]
LATER_LOCUS_COLUMNS = ["P_JOINT", "SUPPORT", "UNCONFIRMED", "WHY_NOT", "LD_WITH"]
_SCAN_COLUMNS = ["CHROM", "POS", "P_MARGINAL", "LOCUS", "SUSPECT", "PIP", "SIGNAL"]


def minus_log10(p: Array) -> Array:
    return -np.log10(np.maximum(p, SMALLEST_P))


def most_to_show(q_values: Mapping[Key, Array], fdr: float) -> set[Key]:
    """The traits that get figures: those with the most selected loci, and then with the best."""
    ranks = {trait: (-(q <= fdr).sum(), q.min(initial=1)) for trait, q in q_values.items()}
    return set(sorted(ranks, key=ranks.__getitem__)[:_FULL_SECTIONS])


def _plain(table: pd.DataFrame, names: list[str], optional: Sequence[str] = ()) -> pd.DataFrame:
    """The named columns, with every number as a float."""
    table = table.assign(**dict.fromkeys(set(optional) - set(table), np.nan))
    names = [*names, *optional]
    columns = {name: table["#CHROM" if name == "CHROM" and name not in table else name] for name in names}
    return pd.DataFrame(
        {
            name: column.array if name in TEXT_COLUMNS else column.to_numpy(np.float64, na_value=np.nan)
            for name, column in columns.items()
        },
        copy=False,
    )


def _with_leads(loci: pd.DataFrame, snps: pd.DataFrame, signals: pd.DataFrame) -> pd.DataFrame:
    """With what the other tables say of each one's lead, and the genes of its first signal."""
    leads = snps.loc[snps["STATUS"] == "lead", ["LOCUS", "REF", "A1_FREQ", "PIP"]]
    for extra in (leads, signals[["LOCUS", "GENE"]]):
        loci = loci.merge(extra.drop_duplicates("LOCUS"), "left", "LOCUS")
    return loci


def _missed_hits(snps: pd.DataFrame, loci: pd.DataFrame) -> pd.DataFrame:
    hits = snps[snps["P_MARGINAL"] < GENOME_WIDE].sort_values("P_MARGINAL", kind="stable")
    hits = hits[~hits["LOCUS"].isin(loci["LOCUS"][loci["SELECTED"]])]
    hits = hits[hits["LOCUS"].isna() | ~hits["LOCUS"].duplicated()]
    by_number = {locus["LOCUS"]: locus for locus in loci.to_dict("records")} if len(hits) else {}
    return hits.assign(REASON=[_reason(hit, by_number) for hit in hits.to_dict("records")])


def _reason(hit: dict[Any, Any], loci: dict[float, dict[Any, Any]]) -> str:
    if hit["STATUS"] in ARTEFACTS:
        return f"it may be a calling error ({hit['STATUS']})"
    if np.isnan(hit["LOCUS"]):
        return "pruning removed it before testing"
    if not (locus := loci.get(hit["LOCUS"])):
        return Shortfall.not_chosen.meaning
    meaning = Shortfall.__members__.get(locus["WHY_NOT"], Shortfall.weak).meaning
    if host := loci.get(locus["LD_WITH"]):
        return f"{meaning} ({host['ID']})"
    return f"{meaning} (Q {locus['Q']:.2g})"


@dataclass(frozen=True)
class Findings:
    scan: pd.DataFrame
    """The variants that have a scan p-value, in genome order. SUSPECT marks significant artefacts."""
    loci: pd.DataFrame
    """Tested loci, best first, with SELECTED, and IN_SCAN if one of their SNPs is genome-wide significant."""
    statuses: dict[str, int]
    missed: pd.DataFrame
    """The scan's hits outside the selected loci, one for each locus and best first, with the REASON."""
    signals: pd.DataFrame
    """Those of the selected loci."""
    members: pd.DataFrame
    """The variants of their credible sets, likeliest first."""
    partners: dict[str, dict[str, list]]
    genes: Genes | None

    @classmethod
    def of(
        cls,
        snps: pd.DataFrame,
        loci: pd.DataFrame,
        fdr: float,
        signals: pd.DataFrame,
        partners: dict[str, dict[str, list]],
        genes: Genes | None,
    ) -> "Findings":
        snps = _plain(snps, SNP_COLUMNS, LATER_SNP_COLUMNS)
        snps["SUSPECT"] = snps["STATUS"].isin(ARTEFACTS) & (snps["P_MARGINAL"] < GENOME_WIDE)
        scan = snps.loc[snps["P_MARGINAL"].notna(), _SCAN_COLUMNS]
        loci = _plain(loci, LOCUS_COLUMNS, LATER_LOCUS_COLUMNS).sort_values("Q", kind="stable")
        loci["SELECTED"] = loci["Q"] <= fdr
        loci["IN_SCAN"] = loci["LOCUS"].isin(scan["LOCUS"][scan["P_MARGINAL"] < GENOME_WIDE])
        loci["POOR_FIT"] = (loci["CONDITIONAL_FIT"] > FIT_TOLERANCE) | (
            loci["CONDITIONAL_FIT"] < 1 / FIT_TOLERANCE
        )
        statuses = {
            str(status): int(count) for status, count in snps["STATUS"].value_counts().items() if count
        }
        signals = _plain(signals, SIGNAL_COLUMNS)
        signals = signals[signals["LOCUS"].isin(loci["LOCUS"][loci["SELECTED"]])]
        members = snps[snps["SIGNAL"].notna()].sort_values("PIP", ascending=False, kind="stable")
        loci = _with_leads(loci, snps, signals)
        return cls(scan, loci, statuses, _missed_hits(snps, loci), signals, members, partners, genes)

    @cached_property
    def selected(self) -> pd.DataFrame:
        return self.loci[self.loci["SELECTED"]]

    @cached_property
    def inflation(self) -> float:
        """Genomic control's lambda: the scan's median chi-squared over its expectation."""
        if self.scan.empty:
            return float("nan")
        median = max(float(self.scan["P_MARGINAL"].median()), SMALLEST_P)
        return (NormalDist().inv_cdf(median / 2) / NormalDist().inv_cdf(0.25)) ** 2

    def counts(self) -> dict[str, float]:
        selected = self.selected
        in_scan = int(selected["IN_SCAN"].sum())
        return {
            "variants": len(self.scan),
            "tested": len(self.loci),
            "selected": len(selected),
            "sets": int(self.signals["SIGNAL"].notna().sum()),
            "in_scan": in_scan,
            "beyond_scan": len(selected) - in_scan,
            "scan_only": len(self.missed),
            "unconfirmed": int((selected["UNCONFIRMED"] == 1).sum()),
            "suspect": int(self.scan["SUSPECT"].sum()),
            "poor_fit": int(selected["POOR_FIT"].sum()),
            "well_predicted": int((self.loci["FLANK_R2"] > HIGH_FLANK_R2).sum()),
            "best_q": self.loci["Q"].min(),
            "inflation": self.inflation,
        }


@dataclass(frozen=True)
class TraitDigest:
    """All that the report needs of a trait, so that thousands fit in memory."""

    counts: dict[str, float]
    findings: Findings | None  # if it gets figures

    @classmethod
    def of(cls, findings: Findings, drawn: bool) -> "TraitDigest":
        return cls(findings.counts(), findings if drawn else None)
