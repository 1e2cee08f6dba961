"""From a trait's evidence to its tables, with the FDR held."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from contra_cli.arrays import Array, significant
from contra_cli.gwas.selection.evidence import Evidence, LocusEvidence
from contra_cli.gwas.selection.signal_tables import select_signals, signal_table
from contra_cli.inference.fdr import dependence_penalty, q_values
from contra_cli.status import Shortfall, Status

_SUPPORT = ["contra", "joint", "both"]


@dataclass(frozen=True)
class TraitResult:
    """The rows of OUT.snps.tsv and OUT.loci.tsv, and the trait's rows of OUT.signals.tsv."""

    snps: pd.DataFrame
    loci: pd.DataFrame
    signals: pd.DataFrame


@dataclass(frozen=True, eq=False)
class _Verdict:
    p_weighted: Array
    q: Array
    selected: Array
    support: Array  # a place in `_SUPPORT`, or -1


def q_of(loci: LocusEvidence, correction: str) -> Array:
    return significant(q_values(loci.p_weighted, correction))


def select_loci(
    evidence: Evidence, fileset_variants: pd.DataFrame, fdr: float, correction: str
) -> TraitResult:
    loci = evidence.loci
    p_weighted = loci.p_weighted
    q = q_of(loci, correction)
    selected = q <= fdr
    threshold = fdr * selected.sum() / max(len(q), 1) / max(dependence_penalty(len(q), correction), 1)
    passing = np.maximum(threshold, p_weighted)  # Rounding must not leave a selection without support.
    contra, joint = significant(loci.by_contra) <= passing, significant(loci.by_joint) <= passing
    support = np.select([~selected, ~joint, ~contra], [-1, 0, 1], default=2)
    verdict = _Verdict(p_weighted, q, selected.astype(np.int8), support)
    place = evidence.variants.place
    in_order = len(place) == len(fileset_variants) and (np.diff(place) == 1).all()
    snps = _variant_table(evidence, verdict, fileset_variants if in_order else fileset_variants.iloc[place])
    signals = select_signals(evidence, selected)
    snps["PIP"] = signals.pip
    snps["SIGNAL"] = pd.arrays.IntegerArray(signals.number, mask=signals.number == 0)
    snps["INFO"] = np.nan if evidence.info is None else evidence.info
    return TraitResult(
        snps, _locus_table(evidence, verdict, snps), signal_table(evidence, selected, signals, snps)
    )


def _variant_table(evidence: Evidence, verdict: _Verdict, sites: pd.DataFrame) -> pd.DataFrame:
    variants, loci = evidence.variants, evidence.loci

    def on_leads(values: Array, blank: float = np.nan) -> Array:
        column = np.full(len(variants), blank, values.dtype)
        column[loci.lead] = values
        return column

    locus_q = np.full(loci.number.max(initial=0) + 1, np.nan)
    locus_q[loci.number] = verdict.q
    columns = {
        "#CHROM": sites["CHROM"].array,
        **{name: sites[name].array for name in ("POS", "ID", "REF", "ALT")},
        "A1": sites["ALT"].array,
        "A1_FREQ": variants.frequency,
        "OBS_CT": pd.arrays.IntegerArray(variants.called.astype(np.int64), mask=variants.called < 0),
        "BETA": variants.beta,
        "SE": variants.se,
        "P_MARGINAL": variants.p,
        "LOCUS": pd.arrays.IntegerArray(variants.locus.astype(np.int64), mask=variants.locus == 0),
        "LOCUS_Q": locus_q[variants.locus],
        "STATUS": pd.Categorical.from_codes(variants.status, [status.name for status in Status]),
        "P": on_leads(loci.p),
        "P_WEIGHTED": on_leads(verdict.p_weighted),
        "Q": on_leads(verdict.q),
        "SELECTED": on_leads(verdict.selected, blank=0),
    }
    return pd.DataFrame(columns, copy=False)


def _locus_table(evidence: Evidence, verdict: _Verdict, snps: pd.DataFrame) -> pd.DataFrame:
    every = evidence.loci
    order = every.listed()
    loci, selected = every.where(order), verdict.selected[order] > 0
    leads = snps.iloc[loci.lead].reset_index(drop=True)
    columns = {
        **{name: leads[name] for name in ("#CHROM", "POS", "ID")},
        "START": loci.start,
        "END": loci.end,
        "N_SNPS": loci.n_variants,
        **{
            name: leads[name]
            for name in ("P", "Q", "SELECTED", "A1", "BETA", "SE", "P_MARGINAL", "P_WEIGHTED")
        },
        "LOCUS": loci.number,
        "TESTED_SHARE": loci.tested_share,
        "FLANK_R2": loci.flank_r2,
        "CONDITIONAL_FIT": loci.conditional_fit,
        "P_JOINT": loci.p_joint,
        "SUPPORT": pd.Categorical.from_codes(verdict.support[order], _SUPPORT),
        "UNCONFIRMED": pd.arrays.IntegerArray((~loci.confirmed).astype(np.int64), mask=~selected),
        "WHY_NOT": pd.Categorical.from_codes(
            np.where(selected, Shortfall.none, loci.shortfall) - 1, [code.name for code in Shortfall][1:]
        ),
        "LD_WITH": pd.arrays.IntegerArray(loci.ld_with.astype(np.int64), mask=loci.ld_with == 0),
    }
    return pd.DataFrame(columns)
