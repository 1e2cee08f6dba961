"""Every variant's z-score in each split's training samples, and the best of each block."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array, Columnar, first_in_each, runs
from contra_cli.genotypes.chunk import Columns, centre_sums, sums_of_each
from contra_cli.gwas.cohort.variant_qc import Passed
from contra_cli.gwas.hypotheses.loci import Loci
from contra_cli.gwas.parts import Part
from contra_cli.gwas.recipe import Recipe
from contra_cli.gwas.training.baseline import Predictor
from contra_cli.gwas.training.screen import SCREEN_MARGIN, Screen
from contra_cli.jit import kernel


@dataclass(frozen=True, eq=False)
class Residuals:
    columns: Columns  # one for each split
    lengths: Array

    @classmethod
    def of(cls, batches: Sequence[list[Predictor]]) -> Residuals:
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

    def of_split(self, split: int) -> Leads:
        return self.where(self.split == split)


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

    scored = [residuals for residuals in traits if residuals]
    found = {}
    for own in runs(len(scored), scored[0].columns.lanes // scored[0].columns.width):
        parts = sums_of_each(chunk, [residuals.columns for residuals in scored[own]])
        for residuals, sums in zip(scored[own], parts, strict=True):
            scores = np.ascontiguousarray(centre_sums(*sums, passed.means[rows]))
            split, row, z = _best_scores(
                scores, deviations[rows], residuals.lengths, loci.block_of[rows], least
            )
            found[residuals] = Leads(split, rows[row], z)
    return [found[residuals] if residuals else None for residuals in traits]


@kernel
def _best_scores(
    scores: Array, deviations: Array, lengths: Array, blocks: Array, least: float
) -> tuple[Array, Array, Array]:
    """The split, row and z-score of each block's best, where that is over the least."""
    splits, rows, z = np.empty(scores.size, np.int64), np.empty(scores.size, np.int64), np.empty(scores.size)
    best, places, count = np.zeros(len(lengths)), np.zeros(len(lengths), np.int64), 0
    for row in range(len(scores)):
        is_first = row == 0 or blocks[row] != blocks[row - 1]
        for split in range(len(lengths)):
            own = abs(scores[row, split]) / (deviations[row] * max(lengths[split], 1))
            if is_first or own > best[split]:
                best[split], places[split] = own, row
        if row + 1 == len(scores) or blocks[row + 1] != blocks[row]:
            for split in range(len(lengths)):
                splits[count], rows[count], z[count] = split, places[split], best[split]
                count += best[split] > least
    return splits[:count].copy(), rows[:count].copy(), z[:count].copy()


def join_leads(shards: Sequence[Leads | None], loci: Loci, unless_scored: Leads | None = None) -> Leads:
    """A block can lie in two shards. If the trait was not scored, the earlier leads stand."""
    scored = [leads for leads in shards if leads is not None]
    if not scored and unless_scored is not None:
        return unless_scored
    leads = Leads.joined(scored)
    return leads.where(first_in_each(leads.split * len(loci) + loci.block_of[leads.variant], -leads.z))
