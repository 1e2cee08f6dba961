"""`calibrate`: the real analysis, on traits planted in the user's genotypes."""

import logging
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from contra_cli.arrays import Array
from contra_cli.commands import calibration, planting
from contra_cli.commands.run import run_analysis
from contra_cli.config import Settings
from contra_cli.errors import InputError
from contra_cli.execution.threads import run_stages, thread_pool
from contra_cli.gwas.phenotype import find_refusal, known_samples
from contra_cli.observations import Trait
from contra_cli.outputs.atomic import check_outputs, staged_files
from contra_cli.outputs.names import output_path
from contra_cli.outputs.tsv import write_tsv
from contra_cli.pipeline import stages
from contra_cli.pipeline.loaded import Inputs
from contra_cli.pipeline.loading import load_cohort, with_traits
from contra_cli.pipeline.store import RunDirectory
from contra_cli.pipeline.study import Study
from contra_cli.simulation.confounding import ancestry_trend, fitted_log_odds, shared_environments
from contra_cli.simulation.traits import Backdrop, TraitDesign

log = logging.getLogger(__name__)

# Chosen:
_MOST_CAUSAL = 100
_TESTS_PER_CAUSAL = 300
_SAMPLES_PER_CAUSAL = 120


def calibrate(settings: Settings, chosen: dict[str, Any]) -> pd.DataFrame:
    """`chosen` holds the fields of a `TraitDesign` that the user set; the study suggests the rest."""
    inputs = load_cohort(settings)
    path = output_path(settings.out, "calibration.tsv")
    check_outputs([path], inputs.paths)
    models = _model_traits(inputs)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".calibrate-", dir=path.parent) as scratch:
        study = Study(inputs, RunDirectory(Path(scratch)))
        inputs.fileset.use_scratch(Path(scratch))
        with thread_pool(study):
            run_stages(study, stages.stages_for(*planting.NEEDS, stages.loci))
            traits, truth = plant_like(study, models, chosen)
        study = Study(replace(inputs, traits=traits), study.store)
        table = calibration.summarise_scores(score_traits(study, truth, [settings.fdr]))
    with staged_files() as stage:
        write_tsv(table, stage(path))
    log.info("Wrote %s.", path)
    _warn_of_excess(table, settings)
    return table


def _model_traits(inputs: Inputs) -> list[Trait]:
    """The user's own traits, which the simulated ones imitate."""
    try:
        own = with_traits(inputs)
    except InputError:
        if inputs.settings.pheno:
            raise
        return []
    if inputs.settings.pheno and not own.traits:
        raise next(iter(own.refused_traits.values()))
    return list(own.traits)


def _usable(models: list[Trait], inputs: Inputs, kept: Array) -> list[Trait]:
    """Those that `run` would analyse."""
    reasons = [find_refusal(model, inputs.covariates, kept) for model in models]
    if reasons and all(reasons) and inputs.settings.pheno:
        raise InputError(str(reasons[0]))
    for reason in filter(None, reasons):
        log.warning("Not imitated: %s", reason)
    return [model for model, reason in zip(models, reasons, strict=True) if not reason]


def plant_like(study: Study, models: list[Trait], chosen: dict[str, Any]) -> tuple[list[Trait], pd.DataFrame]:
    """Traits that take each model's kind, missing values and risk in turn, and their causal variants."""
    inputs = study.inputs
    kept = study.get(stages.kept).mask
    columns = study.get(stages.design)
    clusters = planting.clusters_of(study)
    environments = shared_environments(study.get(stages.families).labels, clusters)
    asked = TraitDesign(**chosen)
    turns: list[Trait | None] = [*_usable(models, inputs, kept)[: len(asked.names)]] or [None]
    masks = [kept & known_samples(model, inputs.covariates) if model else kept for model in turns]
    causal = _suggest_causal(min(int(known.sum()) for known in masks), study.get(stages.loci).n_tests)
    traits = {}
    truths = []
    for turn, (model, known) in enumerate(zip(turns, masks, strict=True)):
        design = _suggest_design(model, known, {"causal": causal} | chosen)
        log.info("Simulated traits%s: %s", f" like {model.name}" if model else "", design)
        log_odds = ancestry_trend(columns)
        if model and model.binary:
            log_odds += fitted_log_odds(model.values[kept], known[kept], columns, clusters)
        backdrop = Backdrop(np.where(known[kept], log_odds, np.nan), environments)
        planted, truth = planting.plant_traits(study, design, backdrop, design.names[turn :: len(turns)])
        truths.append(truth)
        for name, values in planted.items():
            traits[name] = Trait(name, np.full(len(kept), np.nan), binary=design.cases is not None)
            traits[name].values[kept] = values
            if reason := find_refusal(traits[name], inputs.covariates, kept):
                raise InputError(f"The simulated trait {reason}")
    return [traits[name] for name in asked.names], pd.concat(truths, ignore_index=True)


def _suggest_causal(n_samples: int, n_tests: int) -> int:
    return int(max(1, min(_MOST_CAUSAL, n_tests // _TESTS_PER_CAUSAL, n_samples // _SAMPLES_PER_CAUSAL)))


def _suggest_design(model: Trait | None, known: Array, chosen: dict[str, Any]) -> TraitDesign:
    cases = TraitDesign.cases
    if model:
        cases = float(model.values[known].mean()) if model.binary else None
    effect = planting.borderline_effects(known.sum(), chosen.get("cases", cases))
    return replace(TraitDesign(cases=cases, effect=effect, major=0.0), **chosen)


def _warn_of_excess(table: pd.DataFrame, settings: Settings) -> None:
    too_high = table[(table["METHOD"] == settings.method) & (table["STRICT_FDR_LOW"] > settings.fdr)]
    for row in too_high.to_dict("records"):
        log.warning(
            "The FDR is not held: on %s traits it is %.2f (95%% CI %.2f-%.2f), against --fdr %g.",
            *(row[name] for name in ("TRAITS", "STRICT_FDR", "STRICT_FDR_LOW", "STRICT_FDR_HIGH")),
            settings.fdr,
        )


def score_traits(study: Study, truth: pd.DataFrame, levels: list[float]) -> pd.DataFrame:
    """Run the analysis, and score every trait."""
    with thread_pool(study):
        run_analysis(study)
        score = partial(calibration.score_trait, study, truth, levels)
        return pd.concat(study.ordered_map(score, range(len(study.inputs.traits))))
