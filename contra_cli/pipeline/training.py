"""Stages that learn from each split's training samples which variant to test in which block.

Variants are scored twice. The first scores find the anchors, the strongest loci; the second
come after those are fitted, so that they neither hide nor mimic the weaker ones.
"""

from functools import partial

import numpy as np

from contra_cli.arrays import Array, first_in_each, random_stream
from contra_cli.genetics import packed
from contra_cli.genetics.dosages import Dosages
from contra_cli.genetics.lanes import from_lanes
from contra_cli.genetics.products import LARGEST_INTEGER, Columns
from contra_cli.models.genotype.glm import fit_glm
from contra_cli.models.genotype.lasso import Regression, fit_lasso
from contra_cli.outputs.store import Result
from contra_cli.pipeline import covariates, loci, qc, relatives, traits
from contra_cli.pipeline.stage import Stage, Study, concatenate, derived_briefly, in_parts, stage, take

_ANCHOR_PENALTY = 0.5  # as a z-score; just enough to keep a Mendelian effect finite
_DOMINANCE_PENALTY = 3.5
SCREEN_MARGIN = 0.15  # A variant this far below the threshold may still enter beside the others.
_TOLERANCE = 0.02  # as a z-score


def _rounded_residuals(study: Study, problem: Regression, eta: Array, split: int) -> Array:
    """Small integers, for fast scoring. Random rounding keeps them orthogonal to the covariates."""
    residuals = from_lanes(problem.residuals(eta), len(covariates.design(study).basis[0]))
    noise = random_stream(study.settings.seed, "rounding", split).random(len(residuals), np.float32)
    scale = (LARGEST_INTEGER - 1) / max(np.abs(residuals).max(), 1e-12)
    return (np.floor(residuals * scale + noise) * (residuals != 0)).astype(np.int8)


@stage(
    "Covariate models",
    covariates.projections,
    relatives.kinship,
    tasks=traits.split_tasks,
    reads=traits.trait_inputs,
)
def baseline(study: Study, task: int) -> Result:
    trait, splits = traits.splits_of_task(study, task)
    response, parts = traits.response(study, trait), {}
    for split in splits:
        test = traits.held_out(study, response, split)
        problem = traits.training_problem(study, response, test)
        coefficients = fit_glm(problem.family, problem.covariates, problem.y, problem.included)[0]
        eta = coefficients.astype(np.float32) @ problem.covariates
        parts[split] = {"test": test, "eta": eta, "residuals": _rounded_residuals(study, problem, eta, split)}
    return in_parts(parts)


def load_splits(study: Study, source: Stage, trait: int) -> list[Result]:
    tasks = traits.split_tasks_of(study, trait)
    return [fit for task in tasks for fit in study.load_parts(source, task).values()]


@derived_briefly
def _residual_columns(study: Study, source: Stage, group: int) -> dict[int, tuple[Columns, Array]]:
    """Each trait's residuals, a column a split, with their lengths. Without anchors, scores stand."""
    columns = {}
    for trait in traits.traits_of_group(study, group):
        fits = load_splits(study, source, trait)
        if source is baseline or any(len(fit["variant"]) for fit in fits):
            residuals = np.stack([fit["residuals"] for fit in fits], axis=1)
            columns[trait] = (
                Columns(residuals),
                np.sqrt(np.square(residuals, dtype=np.float32).sum(axis=0, dtype=float)),
            )
    return columns


def _best_per_block(study: Study, leads: Result) -> Result:
    keys = leads["split"] * len(loci.loci(study)) + loci.loci(study).block_of[leads["variant"]]
    return take(leads, first_in_each(keys, -leads["z"]))


def _score_shard(source: Stage, study: Study, task: int) -> Result:
    group, shard = divmod(task, qc.shard_count(study))
    passed, hypotheses, columns = qc.passed(study), loci.loci(study), _residual_columns(study, source, group)
    if not columns:
        return {}
    span = qc.shard_rows(study, len(passed), shard)
    rows = span.start + np.flatnonzero(hypotheses.testable[span])
    dosages = Dosages.of(passed.genotypes.read(rows))
    least = hypotheses.screen.threshold - SCREEN_MARGIN if study.settings.screen else -1
    parts = {}
    for trait, (residuals, lengths) in columns.items():
        z = np.abs(residuals.centred_sums(dosages, passed.means[rows]))
        z /= covariates.deviations(study)[rows, None] * lengths.clip(1)
        row, split = np.nonzero(z > least)
        parts[trait] = _best_per_block(study, {"split": split, "variant": rows[row], "z": z[row, split]})
    return in_parts(parts)


@stage("Training scores", baseline, loci.blocks, tasks=traits.group_tasks)
def scores(study: Study, task: int) -> Result:
    return _score_shard(baseline, study, task)


@derived_briefly
def leads(study: Study, source: Stage, trait: int) -> Result:
    """Each block's best variant in each split, where it is near the threshold or past it."""
    found = study.gather(source, traits.shard_tasks_of(study, trait), trait)
    return _best_per_block(study, found) if found else leads(study, scores, trait)


def new_features(variants: Array, penalty: float, dominance: bool = False) -> Result:
    """A table of model features: each variant's dosage, or its departure from additivity."""
    full = partial(np.full, len(variants))
    return {
        "variant": variants,
        "dominance": full(dominance),
        "penalty": full(penalty),
        "beta": full(0.0),
        "z": full(0.0),
    }


def bend_features(study: Study, variants: Array) -> Result:
    """Lets these variants depart from additivity, or their neighbours would pick up a recessive effect."""
    genotypes = qc.passed(study).genotypes
    # Where sex is still unknown, a heterozygous call on X would stand in for it.
    barred = genotypes.male_haploid[variants] & (not genotypes.sex.all()) | study.settings.paper_recipe
    return new_features(variants[~barred], _DOMINANCE_PENALTY, dominance=True)


def feature_levels(study: Study, features: Result) -> Array:
    """(features, 4): the value of each code, scaled to unit variance."""
    passed, variants = qc.passed(study), features["variant"]
    counts = passed.counts[variants]
    straight = packed.centred_levels(passed.means[variants]) / covariates.deviations(study)[variants, None]
    # Levels in proportion to (1, -2, 1) / count are uncorrelated with the dosage.
    has_all_three = np.delete(counts, packed.MISSING, 1).min(axis=1, keepdims=True) > 0
    bent = np.array([1, 0, -2, 1]) / counts.clip(1) * has_all_three
    bent /= np.sqrt((bent**2 * counts).sum(axis=1) / counts.sum(axis=1)).clip(1e-12)[:, None]
    return np.where(features["dominance"][:, None], bent, straight).astype(np.float32)


class SplitFitter:
    """Fits a task's splits, reading the variants that any of them needs once."""

    def __init__(self, study: Study, variants: Array) -> None:
        self._study, self._variants = study, np.unique(variants)
        self._calls = qc.passed(study).genotypes.read(self._variants)

    def __call__(
        self, problem: Regression, features: Result, eta: Array, scale: float
    ) -> tuple[Result, Array]:
        """The features that stay, with `z` as it would be unshrunk, and the new predictor.

        `scale` is the standard deviation of a null feature's gradient.
        """
        if not len(features["variant"]):
            return features, eta
        rows, levels = (
            np.searchsorted(self._variants, features["variant"]),
            feature_levels(self._study, features),
        )
        penalties = features["penalty"] * scale
        fit = fit_lasso(
            problem, self._calls, rows, levels, penalties, features["beta"], eta, _TOLERANCE * scale
        )
        z = features["penalty"] + np.abs(fit.coefficients) * fit.curvatures / scale
        return take({**features, "beta": fit.coefficients, "z": z}, np.flatnonzero(fit.coefficients)), fit.eta


def gradient_scale(problem: Regression, eta: Array) -> float:
    return max(float(np.linalg.norm(problem.residuals(eta))), 1e-6)


@stage("Strongest loci", scores, tasks=traits.split_tasks)
def anchors(study: Study, task: int) -> Result:
    trait, splits = traits.splits_of_task(study, task)
    if not splits:
        return {}
    response, threshold = traits.response(study, trait), loci.loci(study).screen.anchor_threshold
    found = leads(study, scores, trait)
    strong = take(
        found, (found["z"] > threshold) & np.isin(found["split"], splits) & (not study.settings.paper_recipe)
    )
    fit, parts = SplitFitter(study, strong["variant"]), {}
    for split, start in study.load_parts(baseline, task).items():
        problem = traits.training_problem(study, response, start["test"])
        own = take(strong, strong["split"] == split)
        scale = gradient_scale(problem, start["eta"])
        # Strongest first, so that it takes the signal before its proxies in other blocks can.
        features, eta = fit(
            problem, new_features(own["variant"][np.argsort(-own["z"])], threshold), start["eta"], scale
        )
        features["penalty"] = np.full(len(features["variant"]), _ANCHOR_PENALTY)
        bends = bend_features(study, features["variant"])
        features, eta = fit(problem, concatenate([features, bends]), eta, scale)
        residuals = _rounded_residuals(study, problem, eta, split)
        parts[split] = {**features, "test": start["test"], "eta": eta, "residuals": residuals}
    return in_parts(parts)


@stage("Scores after the strongest", anchors, tasks=traits.group_tasks)
def rescores(study: Study, task: int) -> Result:
    return _score_shard(anchors, study, task)
