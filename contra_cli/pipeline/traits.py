"""Traits as the models see them, which of them can be analysed, and their division into tasks."""

import logging
from dataclasses import dataclass

import numpy as np
from scipy import special

from contra_cli.arrays import Array
from contra_cli.genetics.lanes import to_lanes
from contra_cli.genetics.splits import held_out_samples
from contra_cli.inputs.covariates import Covariates
from contra_cli.inputs.phenotypes import Trait
from contra_cli.models.genotype.glm import Family, fit_glm
from contra_cli.models.genotype.lasso import Regression
from contra_cli.pipeline import covariates, qc, relatives
from contra_cli.pipeline.stage import Study, derived

log = logging.getLogger(__name__)

LEAST_PER_CLASS = 10
LEAST_SAMPLES = 30
_SPLITS_PER_TASK = 5


def known_samples(trait: Trait, given: Covariates) -> Array:
    return ~np.isnan(trait.values) & ~np.isnan(given.values).any(axis=1)


def find_refusal(trait: Trait, given: Covariates, samples: Array) -> str | None:
    """Why the trait cannot be analysed on these samples, if so."""
    used = samples & known_samples(trait, given)
    y, columns = trait.values[used], given.values[used]
    cases, controls = int((y == 1).sum()), int((y == 0).sum())
    where = "among the samples with genotypes and covariates"
    if trait.binary and min(cases, controls) < LEAST_PER_CLASS:
        counts = f"{cases} cases and {controls} controls"
        return f"{trait.name} has {counts} {where}; splitting needs {LEAST_PER_CLASS} of each."
    if len(y) < (needed := LEAST_SAMPLES + 2 * columns.shape[1]):
        return f"{trait.name} has {len(y)} values {where}; it needs {needed}."
    if y.min() == y.max():
        return f"{trait.name} has one value only {where}; check the column."
    if not columns.size or not _determines(trait, columns, y):
        return None
    culprits = list(range(columns.shape[1]))
    for k in reversed(range(columns.shape[1])):
        if len(culprits) > 1 and _determines(trait, columns[:, [j for j in culprits if j != k]], y):
            culprits.remove(k)
    effect = "separates the cases from the controls of" if trait.binary else "determines"
    names = " with ".join(given.names[k] for k in culprits[:5])
    return f"The covariate {names} {effect} {trait.name}; leave it out with --covar-name."


def _determines(trait: Trait, columns: Array, y: Array) -> bool:
    basis = covariates.orthonormal_rows(columns)[0] * np.sqrt(len(y))
    if not trait.binary:
        centred = y - y.mean()
        return bool(((basis @ centred) ** 2).sum() / len(y) > (1 - 1e-9) * (centred @ centred))
    scores = np.vstack([fit_glm(Family(True), basis, y, np.ones(len(y)))[0] @ basis, columns.T, -columns.T])
    return bool((scores[:, y == 1].min(axis=1) > scores[:, y == 0].max(axis=1)).any())


@derived
def refusal(study: Study, trait: int) -> str | None:
    """The same after sample QC. Tasks pass over such a trait, so that the others still finish."""
    cohort, kept = study.cohort, qc.kept_samples(study)
    unchanged = (kept == cohort.chosen).all()
    return None if unchanged else find_refusal(cohort.traits[trait], cohort.covariates, kept)


def trait_inputs(study: Study) -> tuple[object, ...]:
    settings = study.settings
    traits = [(trait.binary, trait.values) for trait in study.cohort.traits]
    return (
        traits,
        study.cohort.kinship,
        settings.splits,
        settings.train_fraction,
        settings.seed,
        settings.screen,
    )


def group_size(study: Study) -> int:
    """How many traits share a pass over the genotypes."""
    return int(np.clip(min(2**20 // len(study.cohort.chosen), 2**23 // len(study.cohort.candidates)), 1, 16))


def group_tasks(study: Study) -> int:
    """A task for each group of traits and each shard of variants."""
    return -(-len(study.cohort.traits) // group_size(study)) * qc.shard_count(study)


def traits_of_group(study: Study, group: int) -> list[int]:
    members = range(len(study.cohort.traits))[group * group_size(study) :][: group_size(study)]
    return [trait for trait in members if not refusal(study, trait)]


def shard_tasks_of(study: Study, trait: int) -> range:
    first = trait // group_size(study) * qc.shard_count(study)
    return range(first, first + qc.shard_count(study))


def _tasks_per_trait(study: Study) -> int:
    return -(-study.settings.splits // _SPLITS_PER_TASK)


def split_tasks(study: Study) -> int:
    """A task for each trait and each few of its splits."""
    return len(study.cohort.traits) * _tasks_per_trait(study)


def splits_of_task(study: Study, task: int) -> tuple[int, range]:
    trait, batch = divmod(task, _tasks_per_trait(study))
    splits = range(0 if refusal(study, trait) else study.settings.splits)
    return trait, splits[batch * _SPLITS_PER_TASK :][:_SPLITS_PER_TASK]


def split_tasks_of(study: Study, trait: int) -> range:
    return range(trait * _tasks_per_trait(study), (trait + 1) * _tasks_per_trait(study))


@dataclass(frozen=True)
class Response:
    family: Family
    known: Array
    values: Array  # as given, NaN where unknown
    scores: Array  # what the models fit, 0 where unknown


def response(study: Study, trait: int) -> Response:
    """A quantitative trait is modelled by its normal scores, so that outliers cannot mask a locus."""
    source, kept = study.cohort.traits[trait], qc.kept_samples(study)
    known = known_samples(source, study.cohort.covariates)[kept]
    values = np.where(known, source.values[kept], np.nan)
    scores = np.nan_to_num(values)
    if not source.binary:
        _, inverse, ties = np.unique(values[known], return_inverse=True, return_counts=True)
        scores[known] = special.ndtri((np.cumsum(ties) - ties / 2) / known.sum())[inverse]
    return Response(Family(source.binary), known, values, scores)


def held_out(study: Study, trait: Response, split: int) -> Array:
    settings = study.settings
    return held_out_samples(
        trait.values, relatives.families(study).labels, settings.train_fraction, settings.seed, split
    )


@derived
def _unit_covariates(study: Study) -> Array:
    design = covariates.design(study)
    return design.lanes * np.float32(np.sqrt(design.basis.shape[1]))


def training_problem(study: Study, trait: Response, test: Array) -> Regression:
    """Test samples' traits are blanked as well as unweighted, so that no fit can see them."""
    train = trait.known & ~test
    return Regression(
        trait.family, _unit_covariates(study), to_lanes(trait.scores * train).ravel(), to_lanes(train).ravel()
    )
