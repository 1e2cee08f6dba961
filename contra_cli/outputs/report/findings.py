"""What a trait's two tables say, at one false discovery rate."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from contra_cli.arrays import Array
from contra_cli.status import ARTEFACTS, GENOME_WIDE, Shortfall

SUMMARY_FORMAT = 1
SMALLEST_P = 1e-300
# A conditional is called poor when its residual variance is off by more than this factor.
FIT_TOLERANCE = 1.2
HIGH_FLANK_R2 = 0.9
FULL_SECTIONS = 6

SNP_COLUMNS = ["CHROM", "POS", "ID", "P_MARGINAL", "LOCUS", "STATUS"]
LOCUS_COLUMNS = [
    *("CHROM", "POS", "ID", "START", "END", "N_SNPS", "P", "Q", "A1", "BETA", "SE", "P_MARGINAL"),
    *("LOCUS", "TESTED_SHARE", "FLANK_R2", "CONDITIONAL_FIT"),
]
JOINT_COLUMNS = ["P_JOINT", "SUPPORT", "UNCONFIRMED", "WHY_NOT", "LD_WITH"]  # not in the tables of 0.2.0
TEXT_COLUMNS = {"CHROM", "ID", "A1", "STATUS", "SUPPORT", "WHY_NOT"}


def minus_log10(p: Array) -> Array:
    return -np.log10(np.maximum(p, SMALLEST_P))


def _plain(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """The named columns, with every number as a float."""
    columns = {name: table["#CHROM" if name == "CHROM" and name not in table else name] for name in names}
    return pd.DataFrame(
        {
            name: column.array if name in TEXT_COLUMNS else column.to_numpy(np.float64, na_value=np.nan)
            for name, column in columns.items()
        },
        copy=False,
    )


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

    @classmethod
    def of(cls, snps: pd.DataFrame, loci: pd.DataFrame, fdr: float) -> "Findings":
        snps = _plain(snps, SNP_COLUMNS)
        snps["SUSPECT"] = snps["STATUS"].isin(ARTEFACTS) & (snps["P_MARGINAL"] < GENOME_WIDE)
        scan = snps.loc[snps["P_MARGINAL"].notna(), ["CHROM", "POS", "P_MARGINAL", "LOCUS", "SUSPECT"]]
        loci = loci.assign(**dict.fromkeys(set(JOINT_COLUMNS) - set(loci), np.nan))
        loci = _plain(loci, LOCUS_COLUMNS + JOINT_COLUMNS).sort_values("Q", kind="stable")
        loci["SELECTED"] = loci["Q"] <= fdr
        loci["IN_SCAN"] = loci["LOCUS"].isin(scan["LOCUS"][scan["P_MARGINAL"] < GENOME_WIDE])
        loci["POOR_FIT"] = (loci["CONDITIONAL_FIT"] > FIT_TOLERANCE) | (
            loci["CONDITIONAL_FIT"] < 1 / FIT_TOLERANCE
        )
        statuses = {
            str(status): int(count) for status, count in snps["STATUS"].value_counts().items() if count
        }
        return cls(scan, loci, statuses, _missed_hits(snps, loci))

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
