"""`simulate` on a user's genotypes, and `calibrate`."""

import logging
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from contra_cli.config import Settings
from contra_cli.errors import InputError
from contra_cli.execution.local import run_stages, thread_pool
from contra_cli.execution.run import run_analysis_stages
from contra_cli.inputs.phenotypes import Trait
from contra_cli.outputs.atomic import check_outputs, output_path, staged_files
from contra_cli.outputs.store import MemoryStore, RunDirectory
from contra_cli.outputs.tsv import write_tsv
from contra_cli.pipeline import calibration, loci, planting, qc, traits
from contra_cli.pipeline.cohort import Cohort, input_paths, load_cohort, with_background, with_traits
from contra_cli.pipeline.stage import Study
from contra_cli.simulation.cohort import simulation_paths
from contra_cli.simulation.traits import TraitDesign, as_plink_codes

log = logging.getLogger(__name__)

_MOST_CAUSAL, _TESTS_PER_CAUSAL, _SAMPLES_PER_CAUSAL = 100, 300, 120


def plant(settings: Settings, design: TraitDesign) -> None:
    cohort, paths = (
        with_background(load_cohort(settings)),
        simulation_paths(settings.out),
    )
    check_outputs(paths, input_paths(settings, cohort))
    study = Study(settings, cohort, MemoryStore())
    with thread_pool(study):
        run_stages(study, planting.STAGES)
        planted, truth = planting.plant_traits(study, design)
    samples, kept = cohort.fileset.samples, qc.kept_samples(study)
    columns = {name: as_plink_codes(design, values) for name, values in planted.items()}
    with staged_files() as stage:
        write_tsv(pd.DataFrame(samples.id_columns(kept) | columns), stage(paths[0]))
        write_tsv(truth, stage(paths[1]))
    log.info("Wrote the simulated traits to %s and their causal variants to %s.", *paths)


def _model_trait(settings: Settings, cohort: Cohort) -> Trait | None:
    """The user's first trait, which lends the simulated ones its case share and its samples."""
    try:
        own = with_traits(settings, cohort)
    except InputError:
        if settings.pheno:
            raise
        return None
    if settings.pheno and not own.traits:
        raise next(iter(own.refused_traits.values()))
    return next(iter(own.traits), None)


def score_traits(study: Study, truth: pd.DataFrame, levels: list[float]) -> pd.DataFrame:
    """Run the analysis, and score every trait."""
    with thread_pool(study):
        run_analysis_stages(study)
        score = partial(calibration.score_trait, study, truth, levels)
        return pd.concat(study.ordered_map(score, range(len(study.cohort.traits))))


def calibrate(settings: Settings, chosen: dict[str, Any]) -> pd.DataFrame:
    """`chosen` holds the fields of a `TraitDesign` that the user set; the study suggests the rest."""
    cohort, path = (
        with_background(load_cohort(settings)),
        output_path(settings.out, "calibration.tsv"),
    )
    check_outputs([path], input_paths(settings, cohort))
    model = _model_trait(settings, cohort)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".calibrate-", dir=path.parent) as scratch:
        study = Study(settings, cohort, RunDirectory(Path(scratch)))
        with thread_pool(study):
            run_stages(study, [*planting.STAGES, loci.blocks])
            kept = qc.kept_samples(study)
            known = kept & traits.known_samples(model, cohort.covariates) if model else kept
            cases = (
                (float(model.values[known].mean()) if model.binary else None) if model else TraitDesign.cases
            )
            causal = max(
                1,
                min(
                    _MOST_CAUSAL,
                    loci.loci(study).screen.n_tests // _TESTS_PER_CAUSAL,
                    known.sum() // _SAMPLES_PER_CAUSAL,
                ),
            )
            effect = planting.borderline_effects(known.sum(), chosen.get("cases", cases))
            design = TraitDesign(
                **{"cases": cases, "causal": causal, "effect": effect, "major": 0.0, **chosen}
            )
            planted, truth = planting.plant_traits(study, design)
        log.info("Simulated traits: %s", design)
        simulated = []
        for name, values in planted.items():
            simulated.append(Trait(name, np.full(len(kept), np.nan), design.cases is not None))
            simulated[-1].values[known] = values[known[kept]]
            if reason := traits.find_refusal(simulated[-1], cohort.covariates, kept):
                raise InputError(f"The simulated trait {reason}")
        study.cohort = replace(
            cohort, traits=simulated
        )  # Nothing that depends on traits has been derived yet.
        table = calibration.summarise_scores(score_traits(study, truth, [settings.fdr]))
    with staged_files() as stage:
        write_tsv(table, stage(path))
    log.info("Wrote %s.", path)
    return table
