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
from contra_cli.pipeline.loading import Inputs, load_cohort, with_traits
from contra_cli.pipeline.store import RunDirectory
from contra_cli.pipeline.study import Study
from contra_cli.simulation.traits import TraitDesign

log = logging.getLogger(__name__)

_MOST_CAUSAL = 100
_TESTS_PER_CAUSAL = 300
_SAMPLES_PER_CAUSAL = 120


def calibrate(settings: Settings, chosen: dict[str, Any]) -> pd.DataFrame:
    """`chosen` holds the fields of a `TraitDesign` that the user set; the study suggests the rest."""
    inputs = load_cohort(settings)
    path = output_path(settings.out, "calibration.tsv")
    check_outputs([path], inputs.paths)
    model = _model_trait(inputs)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".calibrate-", dir=path.parent) as scratch:
        study = Study(inputs, RunDirectory(Path(scratch)))
        with thread_pool(study):
            run_stages(study, stages.stages_for(*planting.NEEDS, stages.loci))
            kept = study.get(stages.kept).mask
            known = kept & known_samples(model, inputs.covariates) if model else kept
            design = _suggest_design(model, known, study.get(stages.loci).n_tests, chosen)
            planted, truth = planting.plant_traits(study, design)
        log.info("Simulated traits: %s", design)
        traits = []
        for name, values in planted.items():
            trait = Trait(name, np.full(len(kept), np.nan), binary=design.cases is not None)
            trait.values[known] = values[known[kept]]
            if reason := find_refusal(trait, inputs.covariates, kept):
                raise InputError(f"The simulated trait {reason}")
            traits.append(trait)
        study = Study(replace(inputs, traits=traits), study.store)
        table = calibration.summarise_scores(score_traits(study, truth, [settings.fdr]))
    with staged_files() as stage:
        write_tsv(table, stage(path))
    log.info("Wrote %s.", path)
    return table


def _model_trait(inputs: Inputs) -> Trait | None:
    """The user's first trait, which lends the simulated ones its case share and its samples."""
    try:
        own = with_traits(inputs)
    except InputError:
        if inputs.settings.pheno:
            raise
        return None
    if inputs.settings.pheno and not own.traits:
        raise next(iter(own.refused_traits.values()))
    return next(iter(own.traits), None)


def _suggest_design(model: Trait | None, known: Array, n_tests: int, chosen: dict[str, Any]) -> TraitDesign:
    cases = TraitDesign.cases
    if model:
        cases = float(model.values[known].mean()) if model.binary else None
    suggested = TraitDesign(
        cases=cases,
        causal=max(1, min(_MOST_CAUSAL, n_tests // _TESTS_PER_CAUSAL, known.sum() // _SAMPLES_PER_CAUSAL)),
        effect=planting.borderline_effects(known.sum(), chosen.get("cases", cases)),
        major=0.0,
    )
    return replace(suggested, **chosen)


def score_traits(study: Study, truth: pd.DataFrame, levels: list[float]) -> pd.DataFrame:
    """Run the analysis, and score every trait."""
    with thread_pool(study):
        run_analysis(study)
        score = partial(calibration.score_trait, study, truth, levels)
        return pd.concat(study.ordered_map(score, range(len(study.inputs.traits))))
