"""What a trait's two tables say, at one false discovery rate."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np
import pandas as pd

from contra_cli.arrays import Array
from contra_cli.status import ARTEFACTS

SUMMARY_FORMAT = 1
GENOME_WIDE = 5e-8
SMALLEST_P = 1e-300
# A conditional is called poor when its residual variance is off by more than this factor.
FIT_TOLERANCE = 1.2
HIGH_FLANK_R2 = 0.9
FULL_SECTIONS = 6

SNP_COLUMNS = ["CHROM", "POS", "P_MARGINAL", "LOCUS", "STATUS"]
LOCUS_COLUMNS = [
    *("CHROM", "POS", "ID", "START", "END", "N_SNPS", "P", "Q", "A1", "BETA", "SE", "P_MARGINAL"),
    *("LOCUS", "TESTED_SHARE", "FLANK_R2", "CONDITIONAL_FIT"),
]
TEXT_COLUMNS = {"CHROM", "ID", "A1", "STATUS"}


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


@dataclass(frozen=True)
class Findings:
    scan: pd.DataFrame
    """The variants that have a scan p-value, in genome order. SUSPECT marks significant artefacts."""
    loci: pd.DataFrame
    """Tested loci, best first, with SELECTED, and IN_SCAN if one of their SNPs is genome-wide significant."""
    statuses: dict[str, int]

    @classmethod
    def of(cls, snps: pd.DataFrame, loci: pd.DataFrame, fdr: float) -> "Findings":
        snps = _plain(snps, SNP_COLUMNS)
        snps["SUSPECT"] = snps["STATUS"].isin(ARTEFACTS) & (snps["P_MARGINAL"] < GENOME_WIDE)
        scan = snps.loc[snps["P_MARGINAL"].notna(), ["CHROM", "POS", "P_MARGINAL", "LOCUS", "SUSPECT"]]
        loci = _plain(loci, LOCUS_COLUMNS).sort_values("Q", kind="stable")
        loci["SELECTED"] = loci["Q"] <= fdr
        loci["IN_SCAN"] = loci["LOCUS"].isin(scan["LOCUS"][scan["P_MARGINAL"] < GENOME_WIDE])
        loci["POOR_FIT"] = (loci["CONDITIONAL_FIT"] > FIT_TOLERANCE) | (
            loci["CONDITIONAL_FIT"] < 1 / FIT_TOLERANCE
        )
        statuses = {
            str(status): int(count) for status, count in snps["STATUS"].value_counts().items() if count
        }
        return cls(scan, loci, statuses)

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
        significant = self.scan["LOCUS"][self.scan["P_MARGINAL"] < GENOME_WIDE].nunique()
        in_scan = int(selected["IN_SCAN"].sum())
        return {
            "variants": len(self.scan),
            "tested": len(self.loci),
            "selected": len(selected),
            "in_scan": in_scan,
            "beyond_scan": len(selected) - in_scan,
            "scan_only": significant - in_scan,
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
