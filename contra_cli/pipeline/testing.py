"""The stage that tests each split's chosen variants on its held-out samples.

Tasks are divided by variant, so that one conditional serves every split and trait that tests it.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array, random_stream, within
from contra_cli.genetics.hardy_weinberg import departs_from_equilibrium
from contra_cli.inference.methods import METHODS, Trial
from contra_cli.inference.randomization import p_values
from contra_cli.models.genotype.artefacts import LEAST_CHECKED_Z, log_odds_of_error
from contra_cli.models.genotype.conditional import GenotypeConditional
from contra_cli.models.genotype.region import Region
from contra_cli.outputs.store import Result
from contra_cli.pipeline import covariates, qc, scanning, sparse_models, traits
from contra_cli.pipeline.fits import Fits
from contra_cli.pipeline.neighbourhoods import Neighbourhoods
from contra_cli.pipeline.stage import Study, derived, derived_briefly, in_parts, stage, take

_SAMPLES_AT_ONCE = 2**17  # over the splits of one trial, whose tables then stay in the cache


@dataclass(frozen=True)
class _Trait:
    fits: Fits
    z: Array  # of the ordinary scan
    score: Array
    to_check: Array  # the variants whose signal may be a calling error


@derived
def out_of_equilibrium(study: Study) -> Array:
    passed, n_ancestry = qc.passed(study), covariates.design(study).n_ancestry
    diploid, flagged = ~passed.genotypes.male_haploid, np.zeros(len(passed), bool)
    explained = (covariates.loadings(study)[diploid, : 1 + n_ancestry] ** 2).sum(axis=1)
    flagged[diploid] = departs_from_equilibrium(passed.counts[diploid], explained)
    return flagged


@derived_briefly
def _load_group(study: Study, group: int) -> dict[int, _Trait]:
    loaded = {}
    for trait in traits.traits_of_group(study, group):
        fits, scan = Fits(study, trait), scanning.scan_of(study, trait)
        doubtful = scan["lopsided"] | out_of_equilibrium(study)
        doubtful[fits.tests["variant"]] = True
        to_check = np.flatnonzero(doubtful & (np.abs(scan["z"]) > LEAST_CHECKED_Z))
        loaded[trait] = _Trait(fits, scan["z"], scan["score"], to_check)
    return loaded


def _test(
    study: Study,
    nearby: Neighbourhoods,
    fits: Fits,
    variant: int,
    splits: Array,
    conditional: GenotypeConditional,
) -> Array:
    settings, p = study.settings, np.empty(len(splits))
    at_once = max(1, _SAMPLES_AT_ONCE // len(conditional.codes))
    for start in range(0, len(splits), at_once):
        numbers = splits[start : start + at_once]
        model = fits.model(variant, numbers, conditional, nearby)
        rng = random_stream(settings.seed, "test", numbers[0], variant)
        trial = Trial(variant, model, conditional, model.y, model.splits, rng)
        p[start : start + at_once] = p_values(
            trial, METHODS[settings.method], settings.resamples, fits.relatedness(numbers)
        )
    return p


def _check(nearby: Neighbourhoods, trait: _Trait, variant: int) -> float:
    prediction = nearby.predict_from_all(variant)
    return log_odds_of_error(prediction, trait.score, trait.score[variant], trait.z[variant])


def _union(variants: Iterable[Array]) -> Array:
    return np.unique(np.concatenate([np.zeros(0, int), *variants]))


def _test_inputs(study: Study) -> tuple[object, ...]:
    """With scaffolds the key differs from revision 1's even in a planned run, as those tests were invalid."""
    return study.settings.method, study.settings.resamples, *["scaffolds"] * study.cohort.has_scaffolds


@stage(
    "Randomization tests",
    sparse_models.models,
    scanning.scan,
    tasks=traits.group_tasks,
    reads=_test_inputs,
    revision=2,
)
def tests(study: Study, task: int) -> Result:
    group, shard = divmod(task, qc.shard_count(study))
    loaded, span = _load_group(study, group), qc.shard_rows(study, len(qc.passed(study)), shard)
    wanted = {
        k: take(own.fits.tests, within(own.fits.tests["variant"], span.start, span.stop))
        for k, own in loaded.items()
    }
    checked = {k: own.to_check[within(own.to_check, span.start, span.stop)] for k, own in loaded.items()}
    tested = _union(table["variant"] for table in wanted.values())
    mates = _union(own.fits.block_mates(wanted[k]["variant"]) for k, own in loaded.items())
    nearby = Neighbourhoods(study, tested, _union(checked.values()), mates)

    parts, uses = {}, defaultdict(list)
    for k, trait in loaded.items():
        variants = wanted[k]["variant"]
        parts[k] = {
            "variant": variants,
            "weight": wanted[k]["weights"],
            **{name: np.empty(len(variants)) for name in ("p", "flank_r2", "fit")},
            "checked": checked[k],
            "log_odds": np.array([_check(nearby, trait, variant) for variant in checked[k].tolist()], float),
        }
        # The paper's recipe fits conditionals on each trait's own training samples.
        region = nearby.on_samples(trait.fits.splits.trains_on[0]) if study.settings.paper_recipe else None
        for variant in np.unique(variants).tolist():
            uses[variant, region].append((k, within(variants, variant, variant + 1)))

    def test_all(keys: list[tuple[int, Region | None]]) -> None:
        for variant, region in keys:
            conditional, flank_r2 = nearby.conditional(variant, region)
            for k, rows in uses[variant, region]:
                splits, part = wanted[k]["split"][rows], parts[k]
                part["p"][rows] = _test(study, nearby, loaded[k].fits, variant, splits, conditional)
                part["flank_r2"][rows], part["fit"][rows] = flank_r2, conditional.variance_ratio

    in_order = sorted(uses, key=lambda key: key[0])
    list(study.ordered_map(test_all, (in_order[at : at + 8] for at in range(0, len(in_order), 8))))
    return in_parts(parts)
