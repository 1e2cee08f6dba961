"""Tests of the variants that training chose, on each split's held-out samples."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array, Columnar, OrderedMap, random_stream, within
from contra_cli.gwas.conditionals.neighbourhoods import Neighbourhoods
from contra_cli.gwas.conditionals.probabilities import GenotypeConditional
from contra_cli.gwas.conditionals.region import Region
from contra_cli.gwas.recipe import Recipe, Statistic
from contra_cli.gwas.testing.held_out import HeldOutModels
from contra_cli.inference.methods import METHODS, Trial
from contra_cli.inference.randomization import p_values

# Chosen, so that the tables of one trial stay in the cache. Its splits share the twin's redrawn column.
_SAMPLES_AT_ONCE = 2**17
_VARIANTS_AT_ONCE = 8  # for one thread


@dataclass(frozen=True, eq=False)
class HeldOutTests(Columnar):
    """A row for each variant in each split that tests it."""

    variant: Array
    share: Array  # of the split's error budget
    p: Array
    flank_r2: Array
    conditional_fit: Array


def run_tests(
    traits: Sequence[HeldOutModels],
    span: slice,
    nearby: Neighbourhoods,
    shared: Region,
    recipe: Recipe,
    statistic: Statistic,
    ordered_map: OrderedMap,
) -> list[HeldOutTests]:
    """Those of a span of variants. One conditional serves every split and trait that tests its variant."""
    wanted = [models.shares.between(span.start, span.stop) for models in traits]
    results = [HeldOutTests(own.variant, own.value, *np.empty((3, len(own)))) for own in wanted]
    uses: dict[tuple[int, Region], list[int]] = defaultdict(list)
    for k, models in enumerate(traits):
        # The paper's recipe fits conditionals on each trait's own training samples.
        region = nearby.on_samples(models.splits.trains_on[0]) if recipe.as_published else shared
        for variant in np.unique(wanted[k].variant).tolist():
            uses[variant, region].append(k)

    def test_some(keys: list[tuple[int, Region]]) -> None:
        for variant, region in keys:
            conditional, flank_r2 = nearby.conditional(variant, region)
            for k in uses[variant, region]:
                rows = within(wanted[k].variant, variant, variant + 1)
                splits = wanted[k].split[rows]
                results[k].p[rows] = _test(
                    variant, splits, traits[k], conditional, nearby, recipe.seed, statistic
                )
                results[k].flank_r2[rows] = flank_r2
                results[k].conditional_fit[rows] = conditional.variance_ratio

    keys = sorted(uses, key=lambda key: key[0])
    list(
        ordered_map(
            test_some, (keys[at : at + _VARIANTS_AT_ONCE] for at in range(0, len(keys), _VARIANTS_AT_ONCE))
        )
    )
    return results


def _test(
    variant: int,
    splits: Array,
    models: HeldOutModels,
    conditional: GenotypeConditional,
    nearby: Neighbourhoods,
    seed: int,
    statistic: Statistic,
) -> Array:
    at_once = max(1, _SAMPLES_AT_ONCE // len(conditional.calls))
    p = []
    for start in range(0, len(splits), at_once):
        numbers = splits[start : start + at_once]
        model = models.model(variant, numbers, conditional, nearby)
        rng = random_stream(seed, "test", numbers[0], variant)
        trial = Trial(variant, model, conditional, model.y, model.splits, rng)
        p.append(p_values(trial, METHODS[statistic.method], statistic.resamples, models.relatedness(numbers)))
    return np.concatenate(p)
