"""From a trait's stored tests to its tables: artefact guards, the combination of splits, and the FDR."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from contra_cli.arrays import Array, first_in_each
from contra_cli.inference.fdr import q_values
from contra_cli.inference.splits import harmonic_mean
from contra_cli.inference.tails import SMALLEST_P
from contra_cli.models.genotype.artefacts import likely_errors
from contra_cli.outputs.store import Result
from contra_cli.outputs.tsv import significant
from contra_cli.pipeline import loci, qc, scanning, testing, traits
from contra_cli.pipeline.cohort import Status
from contra_cli.pipeline.stage import Study, take

_CONTRADICTED_LOG_ODDS = 3.0
_LOCUS_COLUMNS = ["#CHROM", "POS", "ID", "START", "END", "N_SNPS", "P", "Q", "SELECTED", "A1", "BETA", "SE"]
_LOCUS_COLUMNS += ["P_MARGINAL", "P_WEIGHTED", "LOCUS", "TESTED_SHARE", "FLANK_R2", "CONDITIONAL_FIT"]


@dataclass(frozen=True)
class TraitResult:
    """The rows of OUT.snps.tsv and OUT.loci.tsv."""

    snps: pd.DataFrame
    loci: pd.DataFrame


def _guard(study: Study, scan: Result, tests: Result) -> Array:
    """Each passed variant's status for this trait.

    Guards use every sample's trait, so they come after the tests and only ever discard evidence,
    which keeps each p-value valid. A signal that LD neighbours confirm overrides a suspicion.
    """
    unbalanced, checked = testing.out_of_equilibrium(study), tests["checked"]
    z, flagged = scan["z"][checked], scan["lopsided"] | unbalanced
    log_odds = tests["log_odds"]
    tops = np.isin(np.arange(len(checked)), first_in_each(loci.loci(study).block_of[checked], -np.abs(z)))
    suspect = scan["lopsided"] | (unbalanced & scan["departs_in_controls"])
    flagged[checked] = likely_errors(log_odds, z, suspect[checked], tops)
    contradicted = np.zeros(len(flagged), bool)
    contradicted[checked] = log_odds > _CONTRADICTED_LOG_ODDS
    reasons = {
        Status.excluded: ~qc.passed(study).in_scope,
        Status.monomorphic: ~scan["varies"],
        Status.collinear: np.isnan(scan["z"]),
        Status.differential_missingness: flagged & scan["lopsided"],
        Status.hwe_ancestry: flagged & unbalanced,
        Status.ld_contradicted: flagged & contradicted,
        Status.ld_unconfirmed: flagged,
    }
    return np.select(list(reasons.values()), list(reasons), Status.pruned)


def _block_table(study: Study, scan: Result, tests: Result, sound: Array) -> pd.DataFrame:
    """A row for each block with a sound variant, indexed by its lead among the passed variants."""
    settings, hypotheses = study.settings, loci.loci(study)
    block_of, positions = hypotheses.block_of, qc.passed(study).table["POS"].to_numpy()
    tests = take(
        {name: tests[name] for name in ("variant", "weight", "p", "flank_r2", "fit")}, sound[tests["variant"]]
    )
    members = np.flatnonzero(sound & (block_of >= 0))
    support = np.bincount(tests["variant"], tests["weight"], len(block_of))
    lead = members[first_in_each(block_of[members], -support[members], -np.abs(scan["z"][members]))]
    block = block_of[lead]
    row = np.searchsorted(block, block_of[tests["variant"]])
    n_tested = np.bincount(row, minlength=len(lead))
    inverse = np.bincount(row, 1 / tests["p"], len(lead)) + settings.splits - n_tested
    weighted = harmonic_mean(row, tests["p"], tests["weight"] * len(lead), len(lead), settings.splits)
    # Q follows from the digits written, so that BH on the file gives the same selection.
    weighted = significant(weighted.clip(SMALLEST_P))
    q = significant(q_values(weighted, settings.correction))
    diagnostics = np.full((2, len(block_of)), np.nan)
    diagnostics[:, tests["variant"]] = tests["flank_r2"], tests["fit"]
    columns = {
        "START": positions[hypotheses.starts[block]],
        "END": positions[hypotheses.stops[block] - 1],
        "N_SNPS": (hypotheses.stops - hypotheses.starts)[block],
        "P": settings.splits / inverse,
        "P_WEIGHTED": weighted,
        "Q": q,
        "SELECTED": (q <= settings.fdr).astype(np.int8),
        "LOCUS": block + 1,
        "TESTED_SHARE": n_tested / settings.splits,
        "FLANK_R2": diagnostics[0, lead],
        "CONDITIONAL_FIT": diagnostics[1, lead],
    }
    return pd.DataFrame(columns, index=lead)


def _weigh_evidence(study: Study, trait: int) -> tuple[Result, Array, pd.DataFrame]:
    """The scan, each passed variant's status, and the table of blocks."""
    scan = scanning.scan_of(study, trait)
    tests = study.gather(testing.tests, traits.shard_tasks_of(study, trait), trait)
    status = _guard(study, scan, tests)
    blocks = _block_table(study, scan, tests, status == Status.pruned)
    status[blocks.index] = Status.lead
    return scan, status, blocks


def _loci_table(study: Study, scan: Result, blocks: pd.DataFrame) -> pd.DataFrame:
    tested = blocks[blocks["TESTED_SHARE"] > 0].sort_values(["P_WEIGHTED", "P"], kind="stable")
    leads, passed = tested.index.to_numpy(), qc.passed(study)
    variants = study.cohort.variants.iloc[passed.rows[leads]]
    described = {
        "#CHROM": variants["CHROM"].array,
        "POS": variants["POS"].array,
        "ID": variants["ID"].array,
        "A1": variants["ALT"].array,
        "BETA": _effect_of_alt(study, scan)[leads],
        "SE": scan["se"][leads],
        "P_MARGINAL": scan["p"][leads],
    }
    return tested.reset_index(drop=True).assign(**described)[_LOCUS_COLUMNS]


def _effect_of_alt(study: Study, scan: Result) -> Array:
    return np.where(qc.passed(study).genotypes.swapped, -scan["beta"], scan["beta"])


def tested_loci(study: Study, trait: int) -> pd.DataFrame:
    scan, _, blocks = _weigh_evidence(study, trait)
    return _loci_table(study, scan, blocks)


def select(study: Study, trait: int) -> TraitResult:
    passed, variants, block_of = qc.passed(study), study.cohort.variants, loci.loci(study).block_of
    scan, own_status, blocks = _weigh_evidence(study, trait)
    status, lead_rows, swapped = passed.status.copy(), passed.rows[blocks.index], passed.genotypes.swapped
    status[passed.rows] = own_status

    def spread(values: Array | pd.Series, rows: Array = passed.rows, blank: float = np.nan) -> Array:
        column = np.full(len(variants), blank)
        column[rows] = values
        column[study.cohort.background] = blank
        return column

    def whole_numbers(values: Array) -> pd.arrays.IntegerArray:
        return pd.arrays.IntegerArray(np.nan_to_num(values).astype(np.int64), np.isnan(values))

    locus = np.where((own_status <= Status.lead) & (block_of >= 0), block_of + 1, 0)
    locus_q = np.full(len(loci.loci(study)) + 1, np.nan)
    locus_q[blocks["LOCUS"]] = blocks["Q"]
    snps = pd.DataFrame(
        {
            "#CHROM": variants["CHROM"].array,
            **{name: variants[name].array for name in ("POS", "ID", "REF", "ALT")},
            "A1": variants["ALT"].array,
            "A1_FREQ": spread(np.where(swapped, 1 - scan["frequency"], scan["frequency"])),
            "OBS_CT": whole_numbers(spread(scan["called"])),
            "BETA": spread(_effect_of_alt(study, scan)),
            "SE": spread(scan["se"]),
            "P_MARGINAL": spread(scan["p"]),
            "LOCUS": whole_numbers(spread(np.where(locus, locus, np.nan))),
            "LOCUS_Q": spread(locus_q[locus]),
            "STATUS": pd.Categorical.from_codes(status, [reason.name for reason in Status]),
            **{name: spread(blocks[name], lead_rows) for name in ("P", "P_WEIGHTED", "Q")},
            "SELECTED": spread(blocks["SELECTED"], lead_rows, blank=0).astype(np.int8),
        },
        copy=False,
    )
    return TraitResult(snps, _loci_table(study, scan, blocks))
