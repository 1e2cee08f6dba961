"""CONTRA from end to end."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from twin import (
    borrowed,
    conditionals,
    guards,
    mixed,
    qc,
    randomization,
    relatives,
    screen,
    selection,
    training,
)
from twin.cohort import Cohort, describe
from twin.regression import Trait


@dataclass(frozen=True)
class Result:
    variants: pd.DataFrame  # STATUS and LOCUS of every variant
    blocks: pd.DataFrame  # by LOCUS
    cohort: Cohort
    models: list[training.Model]
    trait: Trait
    scan: mixed.Scan
    passed: np.ndarray


def run_splits(cohort, trait, seed, n_splits):
    """Each split's model, and a table of all their tests."""
    modelled = trait.as_modelled()
    fits = []
    for split in range(n_splits):
        test = borrowed.held_out(trait.values, cohort.families, screen.TRAIN_FRACTION, seed, split)
        seen = modelled.only(~test)
        fits.append((training.train(cohort, seen, seed, split, n_splits), seen, modelled.only(test)))
    sides = [relatives.residuals_of(cohort, *fit) for fit in fits]
    rounds = [relatives.moments(cohort, sides[first : first + 5]) for first in range(0, n_splits, 5)]

    tests = []
    chances = {}
    redrawn = {}
    for split, (model, seen, held_out) in enumerate(fits):
        moments = rounds[split // 5][split % 5]
        for variant, share in model.shares.items():
            if variant not in chances:
                chances[variant] = conditionals.conditional(cohort, variant)
                uniforms = borrowed.redrawing_uniforms(len(trait.values), seed, split, variant)
                redrawn[variant] = conditionals.redraw(chances[variant], uniforms)
            p = randomization.p_value(
                cohort, model, seen, held_out, moments, variant, chances[variant], redrawn[variant]
            )
            tests.append({"split": split, "variant": variant, "share": share, "p": p})
    return [model for model, _, _ in fits], pd.DataFrame(tests)


def analyse(study, pcs, seed, splits=30):
    kept = qc.passing_samples(study.calls)
    calls = study.calls[:, kept]
    founders = study.founders[kept]
    covariates = study.covariates[kept]
    status = qc.variant_status(calls, founders)
    passed = np.flatnonzero(status == "")
    cohort = describe(
        calls[passed], study.chromosomes[passed], study.positions[passed], founders, covariates, pcs
    )

    trait = Trait(study.trait[kept], study.binary).only(~np.isnan(covariates).any(axis=1))
    models, tests = run_splits(cohort, trait, seed, splits)
    scan = mixed.Scan(cohort, trait)
    status[passed] = guards.guard(cohort, trait, scan, models)
    sound = status[passed] == ""
    blocks = selection.combine(cohort, tests, sound, scan.z, splits)

    status[passed[sound]] = "pruned"
    status[passed[blocks["lead"]]] = "lead"
    locus = np.zeros(len(status), int)
    locus[passed[sound]] = cohort.blocks[sound] + 1
    return Result(
        pd.DataFrame({"STATUS": status, "LOCUS": locus}), blocks, cohort, models, trait, scan, passed
    )
