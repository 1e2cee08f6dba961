"""Simulated traits on a study's own genotypes, for `simulate --bfile` and `calibrate`."""

import logging
import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from contra_cli.arrays import DIGITS, Array
from contra_cli.config import Settings
from contra_cli.execution.threads import run_stages, thread_pool
from contra_cli.outputs.atomic import check_outputs, staged_files
from contra_cli.outputs.plink_files import write_columns
from contra_cli.outputs.tsv import write_tsv
from contra_cli.pipeline import stages
from contra_cli.pipeline.loading import load_cohort
from contra_cli.pipeline.store import MemoryStore
from contra_cli.pipeline.study import Study
from contra_cli.simulation.clusters import NO_CLUSTER, find_clusters
from contra_cli.simulation.cohort import simulation_paths
from contra_cli.simulation.confounding import ancestry_trend, shared_environments
from contra_cli.simulation.traits import (
    LEAST_CAUSAL_MAF,
    Backdrop,
    TraitDesign,
    as_plink_codes,
    choose_effects,
    draw_traits,
    truth_table,
)

log = logging.getLogger(__name__)

NEEDS = (stages.design, stages.projections, stages.markers, stages.families)
_BORDERLINE_Z = (2.5, 6.5)  # Chosen.


def plant(settings: Settings, design: TraitDesign) -> None:
    inputs = load_cohort(settings)
    traits_path, truth_path = paths = simulation_paths(settings.out)
    check_outputs(paths, inputs.paths)
    study = Study(inputs, MemoryStore())
    with thread_pool(study):
        run_stages(study, stages.stages_for(*NEEDS))
        environments = shared_environments(study.get(stages.families).labels, clusters_of(study))
        backdrop = Backdrop(ancestry_trend(study.get(stages.design)), environments)
        planted, truth = plant_traits(study, design, backdrop, design.names)
    ids = inputs.fileset.samples.id_columns(study.get(stages.kept).mask)
    columns = ids | {
        name: np.char.mod(f"%.{DIGITS}g", as_plink_codes(design, values)) for name, values in planted.items()
    }
    with staged_files() as stage:
        write_columns(stage(traits_path), columns.values(), list(columns))  # IDs must stay as they are.
        write_tsv(truth, stage(truth_path))
    log.info("Wrote the simulated traits to %s and their causal variants to %s.", *paths)


def borderline_effects(n_samples: int, cases: float | None) -> tuple[float, float]:
    """Effects from too weak to find to easily found, at this sample size."""
    information = n_samples * (0.3 if cases is None else 0.8 * cases * (1 - cases))
    low, high = (z / math.sqrt(information) for z in _BORDERLINE_Z)
    return low, high


def clusters_of(study: Study) -> Array:
    clusters = find_clusters(
        study.get(stages.passed),
        study.get(stages.design),
        study.get(stages.projections),
        study.get(stages.markers),
        study.inputs.settings.seed,
        study.ordered_map,
    )
    if clustered := (clusters != NO_CLUSTER).any(axis=0).sum():
        coarse, fine = (len(np.unique(labels[labels != NO_CLUSTER])) for labels in clusters)
        log.info(
            "%s",
            f"{clustered:,} people are genetically alike beyond any PCs, in {coarse} coarse and {fine} fine "
            "clusters; each cluster shares an environment.",
        )
    else:
        log.info("No cluster of people is genetically alike beyond any PCs.")
    return clusters


def plant_traits(
    study: Study, design: TraitDesign, backdrop: Backdrop, names: Sequence[str]
) -> tuple[dict[str, Array], pd.DataFrame]:
    """The named traits over the samples that pass QC, and the table of their causal variants."""
    passed = study.get(stages.passed)
    seed = study.inputs.settings.seed
    may_be_causal = study.get(stages.in_scope) & (passed.means >= 2 * LEAST_CAUSAL_MAF)
    effects = choose_effects(design, np.flatnonzero(may_be_causal), seed, names)

    def calls_of(variant: int) -> Array:
        return passed.genotypes.read(slice(variant, variant + 1)).calls(0)

    traits = draw_traits(design, effects, calls_of, backdrop, seed, names)
    # Effects were drawn for the minor allele, and the table gives them for ALT.
    effects["LOG_ODDS_PER_SD"] *= np.where(passed.genotypes.swapped[effects["VARIANT"]], -1, 1)
    return traits, truth_table(effects, study.inputs.variants(passed.rows))
