"""The signals of the selected loci: each variant's PIP and set, and a row for each signal."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from contra_cli.arrays import Array, first_in_each
from contra_cli.gwas.selection.evidence import Evidence

_TIED_DECIMALS = 3  # of PIPs that rounding alone sets apart


@dataclass(frozen=True, eq=False)
class SelectedSignals:
    pip: Array  # of each variant, or NaN outside the selected loci and their sets
    number: Array  # of each variant's set, from 1 and best first, or 0
    best: Array  # each set's variant
    chances: Array  # that each set's signal exists


def _best_first(evidence: Evidence, rows: Array) -> Array:
    """The order of some variants: by their loci, as those are listed, and then by the scan."""
    variants, loci = evidence.variants, evidence.loci
    own = loci.where(loci.number.searchsorted(variants.locus[rows]))
    return np.lexsort((rows, variants.p[rows], own.number, own.p, own.p_weighted))


def select_signals(evidence: Evidence, selected: Array) -> SelectedSignals:
    """`selected` marks loci. A set counts if most of its probability lies in them."""
    places, loci = evidence.places, evidence.loci
    is_selected = np.isin(evidence.variants.locus, loci.number[selected])
    chances = np.bincount(places.signal, places.pip)
    side = np.where(is_selected[places.variant], 1, -1)
    has_set = np.bincount(places.signal, places.pip * places.in_set * side) > 0
    # A signal with a set is taken to exist, so its variants share a probability of 1.
    pips = places.pip / np.where(has_set, chances, 1)[places.signal]
    log_none = np.zeros(len(is_selected))
    with np.errstate(divide="ignore"):
        np.add.at(log_none, places.variant, np.log1p(-pips.clip(max=1)))
    pip = np.abs(np.expm1(log_none))

    members = places.where(places.in_set & has_set[places.signal])
    is_lead = np.isin(members.variant, loci.lead)
    ranks = (is_selected[members.variant], pip[members.variant].round(_TIED_DECIMALS), is_lead)
    best = members.where(first_in_each(members.signal, *(-1.0 * rank for rank in ranks)))
    best = best.where(_best_first(evidence, best.variant))
    number_of, number = np.zeros(len(chances), np.int64), np.zeros(len(pip), np.int64)
    number_of[best.signal] = 1 + np.arange(len(best))
    number[members.variant] = number_of[members.signal]
    is_shown = (is_selected | (number > 0)) & (evidence.trait.joint_share > 0)
    return SelectedSignals(np.where(is_shown, pip, np.nan), number, best.variant, chances[best.signal])


def signal_table(
    evidence: Evidence, selected: Array, signals: SelectedSignals, snps: pd.DataFrame
) -> pd.DataFrame:
    """A row for each set, at its best variant, and for each selected locus that has none, at its lead."""
    variants, loci = evidence.variants, evidence.loci
    setless = loci.where(selected & ~np.isin(loci.number, variants.locus[signals.best]))
    rows = np.r_[signals.best, setless.lead]
    members = np.flatnonzero(signals.number)
    sets = signals.number[members] - 1
    chromosome, position = snps["#CHROM"].array, snps["POS"].to_numpy()
    beside = np.asarray(chromosome[members] == chromosome[signals.best[sets]])
    start, end = position[signals.best], position[signals.best]
    np.minimum.at(start, sets[beside], position[members[beside]])
    np.maximum.at(end, sets[beside], position[members[beside]])

    def of_sets(values: Array) -> Array:
        return np.r_[values, np.full(len(setless), np.nan)]

    own = snps.iloc[rows].reset_index(drop=True)
    columns = {
        **{name: own[name] for name in ("#CHROM", "POS", "ID")},
        "TRAIT": evidence.trait.name,
        **{name: own[name] for name in ("A1", "A1_FREQ", "BETA", "SE", "P_MARGINAL", "LOCUS")},
        "Q": own["LOCUS_Q"],
        "SIGNAL": pd.array(of_sets(1 + np.arange(len(start))), "Int64"),
        "PIP": own["PIP"],
        "SET_SIZE": pd.array(of_sets(np.bincount(sets, minlength=len(start))), "Int64"),
        "START": np.r_[start, setless.start],
        "END": np.r_[end, setless.end],
        "GENE": pd.array([None] * len(rows), "string"),
        "CHANCE": of_sets(signals.chances.clip(max=1)),
    }
    return pd.DataFrame(columns).iloc[_best_first(evidence, rows)].reset_index(drop=True)
