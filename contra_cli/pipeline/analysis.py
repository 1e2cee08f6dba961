"""A whole analysis: its stages in order, and the checks that come before them."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from contra_cli.config import Settings
from contra_cli.errors import InputError
from contra_cli.inference.fdr import dependence_penalty
from contra_cli.inference.randomization import REWEIGHTED_DRAWS
from contra_cli.inputs.fileset import Fileset
from contra_cli.inputs.sample_columns import TableSource
from contra_cli.pipeline import loci, testing, traits
from contra_cli.pipeline.cohort import Cohort, load_cohort, with_background, with_traits
from contra_cli.pipeline.stage import Study, derived
from contra_cli.transcript import report

log = logging.getLogger(__name__)

STAGES = testing.tests.with_ancestors()
_TYPICAL_TESTS = 50  # that a screened split spreads its budget over


def load_analysis(
    settings: Settings,
    fileset: Fileset | None = None,
    *,
    pheno: Sequence[TableSource] = (),
    covar: Sequence[TableSource] = (),
) -> Cohort:
    """Read and check all that needs no genotypes. A refused trait is set aside while another remains."""
    cohort = with_traits(settings, with_background(load_cohort(settings, fileset, covar=covar)), pheno)
    _note_missing_covariates(cohort)
    refusals = {
        trait.name: traits.find_refusal(trait, cohort.covariates, cohort.chosen) for trait in cohort.traits
    }
    refused = cohort.refused_traits | {
        name: InputError(reason) for name, reason in refusals.items() if reason
    }
    usable = [trait for trait in cohort.traits if trait.name not in refused]
    if not usable:
        raise InputError(describe_refusals(refused))
    return replace(cohort, traits=usable, refused_traits=refused)


def _note_missing_covariates(cohort: Cohort) -> None:
    missing = np.isnan(cohort.covariates.values[cohort.chosen])
    if lost := missing.any(axis=1).sum():
        worst = cohort.covariates.names[missing.sum(axis=0).argmax()].partition("=")[0]
        message = f"{lost:,} samples lack a covariate, most often {worst}, and are not tested."
        report(log, message, warn=lost > len(missing) / 10)


def refused_traits(study: Study) -> dict[str, InputError]:
    """With those that sample QC left too small."""
    late = {trait.name: traits.refusal(study, number) for number, trait in enumerate(study.cohort.traits)}
    if all(late.values()):
        raise InputError(
            describe_refusals({name: InputError(f"After --mind, {reason}") for name, reason in late.items()})
        )
    return study.cohort.refused_traits | {name: InputError(reason) for name, reason in late.items() if reason}


def describe_refusals(refused: dict[str, InputError]) -> str:
    others = f" {len(refused) - 1} more trait(s) were refused too." if len(refused) > 1 else ""
    return str(next(iter(refused.values()), "No trait was found; give one with --pheno.")) + others


@derived
def warn_if_out_of_reach(study: Study) -> None:
    """M draws give no p-value below 1 / (M + 1), which may be too large for a lone selection."""
    settings, hypotheses = study.settings, loci.loci(study)
    draws = settings.resamples or (REWEIGHTED_DRAWS if settings.method == "calibrated-hrt" else None)
    n_tests = min(_TYPICAL_TESTS, hypotheses.n_testable) if settings.screen else hypotheses.n_testable
    needed = n_tests * dependence_penalty(hypotheses.n_testable, settings.correction) / settings.fdr
    if draws and draws + 1 < needed:
        log.warning(
            "With %d draws and about %d tests, --fdr %g selects either nothing or at least %d loci. "
            "For a single locus to be reachable, use --resamples %d, or leave the option out.",
            *(draws, n_tests, settings.fdr, math.ceil(needed / (draws + 1)), math.ceil(needed)),
        )
