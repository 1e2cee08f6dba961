"""Each split's model of the covariates alone."""

from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array, random_stream
from contra_cli.genotypes.chunk import LARGEST_INTEGER, arrange, restore
from contra_cli.gwas.cohort.design import Design
from contra_cli.gwas.glm import fit_glm
from contra_cli.gwas.parts import Part
from contra_cli.gwas.recipe import Recipe
from contra_cli.gwas.splits import BlindedTrait, TrainingSet
from contra_cli.gwas.training.lasso import Regression


@dataclass(frozen=True, eq=False)
class Predictor:
    held_out: Array  # the mask of the split's test samples
    eta: Array  # of every sample
    residuals: Array  # of the training samples, as small integers for fast scoring

    @classmethod
    def of(cls, held_out: Array, problem: Regression, eta: Array, seed: int, split: int) -> Predictor:
        """From an arranged `eta`. Random rounding keeps the residuals orthogonal to the covariates."""
        n = len(held_out)
        residuals = restore(problem.residuals(eta), n)
        noise = random_stream(seed, "rounding", split).random(n, np.float32)
        scale = (LARGEST_INTEGER - 1) / max(np.abs(residuals).max(), 1e-12)
        rounded = np.where(residuals == 0, 0, np.floor(residuals * scale + noise))
        return cls(held_out, restore(eta, n), rounded.astype(np.int8))


def regression_of(training: TrainingSet, design: Design) -> Regression:
    return Regression(
        training.family, design.unit_variance, arrange(training.scores), arrange(training.samples)
    )


def fit_baselines(part: Part, trait: BlindedTrait, design: Design, recipe: Recipe) -> list[Predictor]:
    predictors = []
    for split in recipe.batch(part):
        held_out = trait.held_out(split)
        problem = regression_of(trait.without(held_out), design)
        coefficients = fit_glm(problem.family, problem.covariates, problem.y, problem.included)[0]
        eta = coefficients.astype(np.float32) @ problem.covariates
        predictors.append(Predictor.of(held_out, problem, eta, recipe.seed, split))
    return predictors
