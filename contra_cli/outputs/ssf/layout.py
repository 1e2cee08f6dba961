"""The columns of GWAS-SSF, and the variants that they can describe."""

from typing import Any

import numpy as np
import pandas as pd

from contra_cli.arrays import Array
from contra_cli.inputs.chromosomes import are_scaffolds, count_autosomes, describe
from contra_cli.observations import HUMAN_AUTOSOMES
from contra_cli.outputs.ssf.small_p import readable_p

MISSING = "#NA"
_X = 23  # in any species, and with its pseudoautosomal regions


def standard_chromosomes(snps: pd.DataFrame, summary: dict[str, Any]) -> Array:
    """Each variant's number in the standard, or 0 if its chromosome has none."""
    index, distinct = pd.factorize(snps["CHROM"])
    names = distinct.tolist()
    autosomes = summary.get("autosomes") or count_autosomes(names, summary["settings"].get("chr_set"))
    codes, kinds = map(np.array, describe(names, autosomes))
    if np.isin(kinds, ["Y", "MT"])[index[snps["P_MARGINAL"].notna()]].any():
        # Y and MT are never tested, so the calls showed these numbers to be autosomes.
        codes, kinds = map(np.array, describe(names, int(codes.max())))
    is_numbered = (kinds == "autosome") & (codes <= HUMAN_AUTOSOMES) & ~are_scaffolds(codes)
    return np.select([np.isin(kinds, ["X", "XY"]), is_numbered], [_X, codes], 0)[index]


def misfits(scan: pd.DataFrame) -> dict[str, Array]:
    """Masks of the variants that the standard has no place for, each under its first reason."""
    unnumbered = scan["NUMBER"].to_numpy() == 0
    unplaced = (scan["POS"].to_numpy() < 1) & ~unnumbered
    are_bases = _matches(scan["A1"], "[ACGTacgt]+") & _matches(scan["REF"], "[ACGTacgt]+")
    return {
        "outside chromosomes 1 to 22 and X": unnumbered,
        "at position 0": unplaced,
        "with alleles other than A, C, G and T": ~are_bases & ~unnumbered & ~unplaced,
    }


def standard_rows(scan: pd.DataFrame) -> pd.DataFrame:
    """Sorted again, as X takes in the pseudoautosomal regions."""
    scan = scan.take(np.lexsort((scan["POS"], scan["NUMBER"])))
    scan = scan.assign(CHROM=scan["NUMBER"], A1=scan["A1"].str.upper(), REF=scan["REF"].str.upper())
    rows = rows_as_typed(scan)
    number, position = (
        rows[name].astype("int64[pyarrow]").astype(scan["ID"].dtype)
        for name in ("chromosome", "base_pair_location")
    )
    return rows.assign(variant_id=number + "_" + position + "_" + scan["REF"] + "_" + scan["A1"])


def rows_as_typed(scan: pd.DataFrame) -> pd.DataFrame:
    """The standard fixes the first eight columns. LDSC would refuse one named `snp` beside `rsid`."""
    columns = {
        "chromosome": scan["CHROM"],
        "base_pair_location": scan["POS"].astype(np.int64),
        "effect_allele": scan["A1"],
        "other_allele": scan["REF"],
        "beta": scan["BETA"],
        "standard_error": scan["SE"],
        "effect_allele_frequency": scan["A1_FREQ"],
        "p_value": readable_p(scan["P_MARGINAL"].to_numpy(), scan["HEIGHT"].to_numpy()),
        "variant_id": None,
        "rsid": scan["ID"].where(_matches(scan["ID"], "rs[0-9]+")),
        "n": scan["OBS_CT"].astype(np.int64),
        "neg_log_10_p_value": scan["HEIGHT"],
        "z-score": scan["Z"],
        "input_id": scan["ID"].where(scan["ID"] != "."),
    }
    return pd.DataFrame(columns, copy=False)


def _matches(cells: pd.Series, pattern: str) -> Array:
    return cells.str.fullmatch(pattern).to_numpy(bool)
