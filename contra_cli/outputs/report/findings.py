"""What a trait's tables say, at one false discovery rate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from contra_cli.arrays import Array
from contra_cli.inference.tails import SMALLEST_P
from contra_cli.inputs.genes import Genes
from contra_cli.outputs.saved import TEXT_COLUMNS
from contra_cli.status import ARTEFACTS, GENOME_WIDE, Shortfall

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


def most_to_show[Key](q_values: Mapping[Key, Array], fdr: float) -> set[Key]:
    """The traits that get figures: those with the most selected loci, and then with the best."""
    ranks = {trait: (-(q <= fdr).sum(), q.min(initial=1)) for trait, q in q_values.items()}
    return set(sorted(ranks, key=ranks.__getitem__)[:_FULL_SECTIONS])


def _plain(table: pd.DataFrame, names: list[str], optional: Sequence[str] = ()) -> dict[str, Any]:
    """The named columns, with every number as a float."""
    columns: dict[str, Any] = {}
    for name in (*names, *optional):
        if name in optional and name not in table:
            columns[name] = np.full(len(table), np.nan)
            continue
        column = table["#CHROM" if name == "CHROM" and name not in table else name]
        columns[name] = column.array if name in TEXT_COLUMNS else column.to_numpy(float, na_value=np.nan)
    return columns


def _rows(columns: dict[str, Any], rows: Array) -> pd.DataFrame:
    """Much faster than taking them from a frame, which counts with hundreds of traits."""
    return pd.DataFrame({name: column[rows] for name, column in columns.items()}, index=rows, copy=False)


def _of_first(columns: dict[str, Any], among: Array, numbers: Array, *names: str) -> dict[str, Any]:
    """For each of these loci, from the first of the masked rows that belongs to it."""
    rows = np.flatnonzero(among)
    found, first = np.unique(columns["LOCUS"][rows], return_index=True)
    rows = np.r_[rows[first], -1][pd.Index(found).get_indexer(numbers)]
    return {name: pd.api.extensions.take(columns[name], rows, allow_fill=True) for name in names}


def _missed_hits(snps: dict[str, Any], rows: Array, loci: pd.DataFrame) -> pd.DataFrame:
    hits = _rows(snps, rows[np.argsort(snps["P_MARGINAL"][rows], kind="stable")])
    if hits.empty:
        return hits
    hits = hits[hits["LOCUS"].isna() | ~hits["LOCUS"].duplicated()]
    by_number = {locus["LOCUS"]: locus for locus in loci.to_dict("records")}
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
    snps: dict[str, Any]
    """Columns for every variant, in genome order. SUSPECT marks significant artefacts."""
    loci: pd.DataFrame
    """Tested loci, best first, with SELECTED, and IN_SCAN if one of their SNPs is genome-wide significant."""
    missed: pd.DataFrame
    """The scan's hits outside the selected loci, one for each locus and best first, with the REASON."""
    signals: pd.DataFrame
    """Those of the selected loci."""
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
    ) -> Findings:
        variants, signal_columns = (
            _plain(snps, SNP_COLUMNS, LATER_SNP_COLUMNS),
            _plain(signals, SIGNAL_COLUMNS),
        )
        is_hit = variants["P_MARGINAL"] < GENOME_WIDE
        variants["SUSPECT"] = variants["STATUS"].isin(ARTEFACTS) & is_hit
        tested = _plain(loci, LOCUS_COLUMNS, LATER_LOCUS_COLUMNS)
        numbers, fit = tested["LOCUS"], tested["CONDITIONAL_FIT"]
        tested["SELECTED"] = tested["Q"] <= fdr
        tested["IN_SCAN"] = np.isin(numbers, variants["LOCUS"][is_hit])
        tested["POOR_FIT"] = (fit > FIT_TOLERANCE) | (fit < 1 / FIT_TOLERANCE)
        is_selected = np.isin(signal_columns["LOCUS"], numbers[tested["SELECTED"]])
        tested |= _of_first(variants, variants["STATUS"].isin(["lead"]), numbers, "REF", "A1_FREQ", "PIP")
        tested |= _of_first(signal_columns, is_selected, numbers, "GENE")
        loci = _rows(tested, np.argsort(tested["Q"], kind="stable"))
        hits = np.flatnonzero(is_hit)
        missed = _missed_hits(
            variants, hits[~np.isin(variants["LOCUS"][hits], numbers[tested["SELECTED"]])], loci
        )
        return cls(
            variants, loci, missed, _rows(signal_columns, np.flatnonzero(is_selected)), partners, genes
        )

    @cached_property
    def scan(self) -> pd.DataFrame:
        """The variants that have a scan p-value."""
        columns = {name: self.snps[name] for name in _SCAN_COLUMNS}
        return _rows(columns, np.flatnonzero(~np.isnan(self.snps["P_MARGINAL"])))

    @property
    def statuses(self) -> dict[str, int]:
        counts = pd.Series(self.snps["STATUS"]).value_counts()
        return {str(status): int(count) for status, count in counts.items() if count}

    @property
    def members(self) -> pd.DataFrame:
        """The variants of the credible sets, likeliest first."""
        members = _rows(self.snps, np.flatnonzero(~np.isnan(self.snps["SIGNAL"])))
        return members.sort_values("PIP", ascending=False, kind="stable")

    @cached_property
    def _scan_p(self) -> Array:
        p = self.snps["P_MARGINAL"]
        return p[~np.isnan(p)]

    @cached_property
    def selected(self) -> pd.DataFrame:
        return self.loci[self.loci["SELECTED"]]

    @cached_property
    def inflation(self) -> float:
        """Genomic control's lambda: the scan's median chi-squared over its expectation."""
        if not len(self._scan_p):
            return float("nan")
        median = max(float(np.median(self._scan_p)), SMALLEST_P)
        return (NormalDist().inv_cdf(median / 2) / NormalDist().inv_cdf(0.25)) ** 2

    def counts(self) -> dict[str, float]:
        selected = self.selected
        in_scan = int(selected["IN_SCAN"].sum())
        return {
            "variants": len(self._scan_p),
            "tested": len(self.loci),
            "selected": len(selected),
            "sets": int(self.signals["SIGNAL"].notna().sum()),
            "in_scan": in_scan,
            "beyond_scan": len(selected) - in_scan,
            "scan_only": len(self.missed),
            "unconfirmed": int((selected["UNCONFIRMED"] == 1).sum()),
            "suspect": int(self.snps["SUSPECT"].sum()),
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
    def of(cls, findings: Findings, drawn: bool) -> TraitDigest:
        return cls(findings.counts(), findings if drawn else None)
