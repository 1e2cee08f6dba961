"""Simulated traits on a study's own genotypes."""

import math

import numpy as np
import pandas as pd

from contra_cli.arrays import Array
from contra_cli.genetics.packed import unpack
from contra_cli.pipeline import covariates, qc, relatives, structure
from contra_cli.pipeline.stage import Study
from contra_cli.simulation.traits import (
    LEAST_CAUSAL_MAF,
    TraitDesign,
    choose_effects,
    draw_traits,
    truth_table,
)

STAGES = list(dict.fromkeys([*structure.pca.with_ancestors(), *relatives.kinship.with_ancestors()]))
_ANCESTRY_LOG_ODDS = 0.3
_BORDERLINE_Z = (2.5, 6.5)


def borderline_effects(n_samples: int, cases: float | None) -> tuple[float, float]:
    """Effects from too weak to find to easily found, at this sample size."""
    information = n_samples * (0.3 if cases is None else 0.8 * cases * (1 - cases))
    low, high = (z / math.sqrt(information) for z in _BORDERLINE_Z)
    return low, high


def plant_traits(study: Study, design: TraitDesign) -> tuple[dict[str, Array], pd.DataFrame]:
    """Traits over the samples that pass QC, and the table of their causal variants."""
    passed, columns, seed = qc.passed(study), covariates.design(study), study.settings.seed
    n = passed.genotypes.n_samples
    axes = columns.basis[1 : 1 + min(columns.n_ancestry, 2)] * math.sqrt(n)
    # A step along each axis as well as a slope, since real risk is not linear in the PCs.
    background = _ANCESTRY_LOG_ODDS * (np.tanh(2 * axes) + axes / 4).sum(axis=0) / 2
    effects = choose_effects(
        design, np.flatnonzero(passed.in_scope & (passed.means >= 2 * LEAST_CAUSAL_MAF)), seed
    )

    def codes_of(variant: int) -> Array:
        return unpack(passed.genotypes.read(slice(variant, variant + 1))[0], n)

    traits = draw_traits(design, effects, codes_of, background, relatives.families(study).labels, seed)
    # Effects were drawn for the minor allele, and the table gives them for ALT.
    effects["LOG_ODDS_PER_SD"] *= np.where(passed.genotypes.swapped[effects["VARIANT"]], -1, 1)
    return traits, truth_table(effects, study.cohort.variants.iloc[passed.rows])
