"""Training/test splits, and the only view of a trait that training gets."""

from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array, random_stream
from contra_cli.gwas.cohort.families import Families
from contra_cli.gwas.glm import Family
from contra_cli.gwas.phenotype import Phenotype
from contra_cli.gwas.recipe import Recipe

_LARGEST_UNSPLIT_SHARE = 0.1  # Chosen. A family with more of the samples is split like unrelated people.
_STRATA = (0.25, 0.5, 0.75)  # Chosen: quantiles of the families' mean traits.


@dataclass(frozen=True, eq=False)
class TrainingSet:
    family: Family
    samples: Array  # a mask
    scores: Array  # 0 for every other sample, so that no fit can see a test sample's trait

    def residuals(self, eta: Array) -> Array:
        return self.samples * (self.scores - self.family.mean(eta))


class BlindedTrait:
    def __init__(self, phenotype: Phenotype, families: Families, recipe: Recipe) -> None:
        self._phenotype = phenotype
        self._families = families
        self._recipe = recipe

    def held_out(self, split: int) -> Array:
        recipe = self._recipe
        return held_out_samples(
            self._phenotype.values, self._families.labels, recipe.train_fraction, recipe.seed, split
        )

    def without(self, held_out: Array) -> TrainingSet:
        train = self._phenotype.known & ~held_out
        return TrainingSet(self._phenotype.family, train, self._phenotype.scores * train)


def held_out_samples(y: Array, families: Array, train_fraction: float, seed: int, split: int) -> Array:
    """The mask of test samples, among those whose trait is known. Families stay whole.

    Families are laid round a circle, each stratum of the trait spread evenly, and a split tests an
    arc of it. Consecutive splits take the next arc, so everyone is tested about equally often,
    which steadies the result across seeds.
    """
    known = ~np.isnan(y)
    own = families[known]
    too_large = np.bincount(own)[own] > max(2, _LARGEST_UNSPLIT_SHARE * len(own))
    labels, family = np.unique(np.where(too_large, -1 - np.arange(len(own)), own), return_inverse=True)
    sizes = np.bincount(family)
    levels = np.bincount(family, y[known]) / sizes
    quartiles = np.quantile(levels, _STRATA)
    strata = np.searchsorted(quartiles, levels, "left") + np.searchsorted(quartiles, levels, "right")
    test_fraction = 1 - train_fraction
    circle, arc = divmod(split, int(1 / test_fraction + 1e-6))
    rng = random_stream(seed, "split", circle)
    order = rng.permutation(len(labels))
    places = np.empty(len(labels))
    for stratum in np.unique(strata):
        members = order[strata[order] == stratum]
        places[members] = (np.cumsum(sizes[members]) - rng.random() * sizes[members]) / sizes[members].sum()
    mask = np.zeros(len(y), bool)
    mask[known] = ((places >= arc * test_fraction) & (places < (arc + 1) * test_fraction))[family]
    return mask
