"""From a trait's evidence to its tables, with the FDR held."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from contra_cli.arrays import Array, significant
from contra_cli.gwas.selection.evidence import Evidence
from contra_cli.inference.fdr import q_values
from contra_cli.status import Status


@dataclass(frozen=True)
class TraitResult:
    """The rows of OUT.snps.tsv and OUT.loci.tsv."""

    snps: pd.DataFrame
    loci: pd.DataFrame


@dataclass(frozen=True, eq=False)
class _Verdict:
    p_weighted: Array
    q: Array
    selected: Array


def select_loci(
    evidence: Evidence, fileset_variants: pd.DataFrame, fdr: float, correction: str
) -> TraitResult:
    # Q follows from the digits written, so that BH on the file gives the same selection.
    p_weighted = significant(evidence.loci.p_weighted)
    q = significant(q_values(p_weighted, correction))
    verdict = _Verdict(p_weighted, q, selected=(q <= fdr).astype(np.int8))
    place = evidence.variants.place
    in_order = (np.diff(place) == 1).all()
    snps = _variant_table(evidence, verdict, fileset_variants if in_order else fileset_variants.iloc[place])
    return TraitResult(snps, _locus_table(evidence, verdict, snps))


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
    """The tested loci, best first."""
    order = np.lexsort((evidence.loci.p, verdict.p_weighted))
    loci = evidence.loci.where(order[evidence.loci.tested_share[order] > 0])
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
    }
    return pd.DataFrame(columns)
