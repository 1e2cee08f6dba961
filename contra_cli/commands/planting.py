"""Simulated traits on a study's own genotypes, for `simulate --bfile` and `calibrate`."""

import logging
import math

import numpy as np
import pandas as pd

from contra_cli.arrays import Array
from contra_cli.config import Settings
from contra_cli.execution.threads import run_stages, thread_pool
from contra_cli.outputs.atomic import check_outputs, staged_files
from contra_cli.outputs.tsv import write_tsv
from contra_cli.pipeline import stages
from contra_cli.pipeline.loading import load_cohort
from contra_cli.pipeline.store import MemoryStore
from contra_cli.pipeline.study import Study
from contra_cli.simulation.cohort import simulation_paths
from contra_cli.simulation.traits import (
    LEAST_CAUSAL_MAF,
    TraitDesign,
    as_plink_codes,
    choose_effects,
    draw_traits,
    truth_table,
)

log = logging.getLogger(__name__)

NEEDS = (stages.design, stages.families)
_ANCESTRY_LOG_ODDS = 0.3
_BORDERLINE_Z = (2.5, 6.5)


def plant(settings: Settings, design: TraitDesign) -> None:
    inputs = load_cohort(settings)
    traits_path, truth_path = paths = simulation_paths(settings.out)
    check_outputs(paths, inputs.paths)
    study = Study(inputs, MemoryStore())
    with thread_pool(study):
        run_stages(study, stages.stages_for(*NEEDS))
        planted, truth = plant_traits(study, design)
    ids = inputs.fileset.samples.id_columns(study.get(stages.kept).mask)
    columns = {name: as_plink_codes(design, values) for name, values in planted.items()}
    with staged_files() as stage:
        write_tsv(pd.DataFrame(ids | columns), stage(traits_path))
        write_tsv(truth, stage(truth_path))
    log.info("Wrote the simulated traits to %s and their causal variants to %s.", *paths)


def borderline_effects(n_samples: int, cases: float | None) -> tuple[float, float]:
    """Effects from too weak to find to easily found, at this sample size."""
    information = n_samples * (0.3 if cases is None else 0.8 * cases * (1 - cases))
    low, high = (z / math.sqrt(information) for z in _BORDERLINE_Z)
    return low, high


def plant_traits(study: Study, design: TraitDesign) -> tuple[dict[str, Array], pd.DataFrame]:
    """Traits over the samples that pass QC, and the table of their causal variants."""
    passed = study.get(stages.passed)
    columns = study.get(stages.design)
    seed = study.inputs.settings.seed
    axes = columns.basis[1 : 1 + min(columns.n_ancestry, 2)] * math.sqrt(passed.n_samples)
    # A step along each axis as well as a slope, since real risk is not linear in the PCs.
    background = _ANCESTRY_LOG_ODDS * (np.tanh(2 * axes) + axes / 4).sum(axis=0) / 2
    may_be_causal = study.get(stages.in_scope) & (passed.means >= 2 * LEAST_CAUSAL_MAF)
    effects = choose_effects(design, np.flatnonzero(may_be_causal), seed)

    def calls_of(variant: int) -> Array:
        return passed.genotypes.read(slice(variant, variant + 1)).calls(0)

    traits = draw_traits(design, effects, calls_of, background, study.get(stages.families).labels, seed)
    # Effects were drawn for the minor allele, and the table gives them for ALT.
    effects["LOG_ODDS_PER_SD"] *= np.where(passed.genotypes.swapped[effects["VARIANT"]], -1, 1)
    return traits, truth_table(effects, study.inputs.variants(passed.rows))
