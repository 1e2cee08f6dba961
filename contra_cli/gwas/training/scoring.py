"""Every variant's z-score in each split's training samples, and the best of each block."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array, Columnar, first_in_each
from contra_cli.genotypes.calls import sum_of_squares
from contra_cli.genotypes.chunk import Columns
from contra_cli.gwas.cohort.design import Projections
from contra_cli.gwas.cohort.variant_qc import Passed
from contra_cli.gwas.hypotheses.loci import Loci
from contra_cli.gwas.parts import Part
from contra_cli.gwas.recipe import Recipe
from contra_cli.gwas.training.baseline import Predictor
from contra_cli.gwas.training.screen import SCREEN_MARGIN, Screen


@dataclass(frozen=True, eq=False)
class Residuals:
    columns: Columns  # one for each split
    lengths: Array

    @classmethod
    def of(cls, batches: Sequence[list[Predictor]]) -> "Residuals":
        residuals = np.stack([predictor.residuals for batch in batches for predictor in batch], axis=1)
        return cls(
            Columns(residuals), np.sqrt(np.square(residuals, dtype=np.float32).sum(axis=0, dtype=float))
        )


@dataclass(frozen=True, eq=False)
class Leads(Columnar):
    """Each block's best variant in each split, where it is near the threshold or past it."""

    split: Array
    variant: Array
    z: Array

    def of_split(self, split: int) -> "Leads":
        return self.where(self.split == split)


def deviations_of_calls(passed: Passed, projections: Projections) -> Array:
    """After the covariates, which are taken to explain as large a share of the calls as of the dosages."""
    ratios = sum_of_squares(passed.counts) / sum_of_squares(passed.moments).clip(1e-12)
    return projections.deviations * np.sqrt(ratios)


def score_variants(
    part: Part,
    traits: Sequence[Residuals | None],
    passed: Passed,
    deviations: Array,
    loci: Loci,
    recipe: Recipe,
) -> list[Leads | None]:
    """Several traits share the pass over the genotypes. One without residuals is not scored."""
    if not any(traits):
        return [None] * len(traits)
    span = part.of(len(passed))
    rows = span.start + np.flatnonzero(loci.testable[span])
    chunk = passed.genotypes.read(rows)
    least = (
        Screen(loci.n_tests, recipe.train_fraction).threshold - SCREEN_MARGIN if recipe.screen else -np.inf
    )

    def score(residuals: Residuals) -> Leads:
        z = np.abs(chunk.centred_sums(residuals.columns, passed.means[rows]))
        z /= deviations[rows, None] * residuals.lengths.clip(1)
        row, split = np.nonzero(z > least)
        return _best_per_block(Leads(split, rows[row], z[row, split]), loci)

    return [score(residuals) if residuals else None for residuals in traits]


def join_leads(shards: Sequence[Leads | None], loci: Loci, unless_scored: Leads | None = None) -> Leads:
    """A block can lie in two shards. If the trait was not scored, the earlier leads stand."""
    scored = [leads for leads in shards if leads is not None]
    if not scored and unless_scored is not None:
        return unless_scored
    return _best_per_block(Leads.joined(scored), loci)


def _best_per_block(leads: Leads, loci: Loci) -> Leads:
    return leads.where(first_in_each(leads.split * len(loci) + loci.block_of[leads.variant], -leads.z))
