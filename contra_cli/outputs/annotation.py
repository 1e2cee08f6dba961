"""The genes at signals, and what the summary keeps so that regional plots can be drawn again."""

import math
import re
from typing import Any

import numpy as np
import pandas as pd

from contra_cli.gwas.selection.evidence import PartnerEvidence
from contra_cli.gwas.selection.regions import REGIONS, region_around
from contra_cli.inputs.genes import Genes

_DISTANCE = re.compile(r"\((\d+)bp\)$")
_MOST_NAMED = 2


def with_genes(signals: pd.DataFrame, genes: Genes | None) -> pd.DataFrame:
    """The first column is the chromosome. Position 0 is unknown, and has no gene."""
    if genes is None:
        return signals
    spans = zip(signals.iloc[:, 0], signals["START"], signals["END"], signals["POS"], strict=True)
    found = [
        genes.describe(str(chromosome), int(start), int(end), int(position)) if position > 0 else None
        for chromosome, start, end, position in spans
    ]
    return signals.assign(GENE=pd.array(found, "string"))


def leading_gene(cell: str) -> str:
    """The first name in a GENE cell, without its distance."""
    return _DISTANCE.sub("", cell.partition(",")[0])


def genes_in_words(cell: object) -> str:
    """A GENE cell, short and for reading."""
    if not isinstance(cell, str):
        return ""
    names = _DISTANCE.sub(lambda gap: f" ({math.ceil(int(gap[1]) / 1000):,} kb)", cell).split(
        ",", cell.count(",")
    )
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def plotted_genes(loci: pd.DataFrame, genes: Genes) -> list[pd.DataFrame]:
    """Around each locus that can get a regional plot, at any FDR."""
    return [
        genes.between(str(chromosome), *map(int, region_around(start, end)))
        for chromosome, start, end in loci[["#CHROM", "START", "END"]].head(REGIONS).to_numpy()
    ]


def stored_genes(genes: Genes, plotted: list[pd.DataFrame]) -> dict[str, Any]:
    kept = pd.concat([genes.table[:0], *plotted])
    return kept[~kept.index.duplicated()].sort_index().to_dict("list")


def stored_partners(partners: PartnerEvidence) -> dict[str, dict[str, list]]:
    """By locus: rows of snps.tsv, from 0, and their r² with its lead."""
    by_locus = {str(locus): partners.where(partners.locus == locus) for locus in np.unique(partners.locus)}
    return {
        locus: {"rows": own.variant.tolist(), "r2": own.r2.astype(float).round(2).tolist()}
        for locus, own in by_locus.items()
    }
