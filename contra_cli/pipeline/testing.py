"""The stage that tests each split's chosen variants on its held-out samples.

Tasks are divided by variant, so that one conditional serves every split and trait that tests it.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array, random_stream
from contra_cli.genetics.hardy_weinberg import departs_from_equilibrium
from contra_cli.inference.methods import METHODS, Trial
from contra_cli.inference.randomization import p_value
from contra_cli.models.genotype.artefacts import LEAST_CHECKED_Z, log_odds_of_error
from contra_cli.models.genotype.conditional import GenotypeConditional
from contra_cli.models.genotype.relatives import Relatedness, predicted_by_family
from contra_cli.models.genotype.response import HeldOut, VariantModel, without_effect
from contra_cli.outputs.store import Result
from contra_cli.pipeline import covariates, loci, qc, relatives, scanning, sparse_models, training, traits
from contra_cli.pipeline.neighbourhoods import Neighbourhoods
from contra_cli.pipeline.stage import Study, derived, derived_briefly, in_parts, stage

_TEST_COLUMNS = {
    "variant": int,
    "weight": float,
    "p": float,
    "flank_r2": float,
    "fit": float,
}
_CHECK_COLUMNS = {"checked": int, "log_odds": float}


@dataclass(frozen=True)
class _Split:
    number: int
    held_out: HeldOut
    eta_train: Array
    eta_test: Array
    variants: Array  # of the model's features
    blocks: Array
    effects: Array
    tested: Array
    weights: Array
    relatedness: Relatedness | None
    families: Array  # of the test samples
    resemblance: float


@dataclass(frozen=True)
class _Trait:
    splits: list[_Split]
    z: Array  # of the ordinary scan
    score: Array
    suspect: Array


@derived
def out_of_equilibrium(study: Study) -> Array:
    passed, n_ancestry = qc.passed(study), covariates.design(study).n_ancestry
    diploid, flagged = ~passed.genotypes.male_haploid, np.zeros(len(passed), bool)
    explained = (covariates.loadings(study)[diploid, : 1 + n_ancestry] ** 2).sum(axis=1)
    flagged[diploid] = departs_from_equilibrium(passed.counts[diploid], explained)
    return flagged


def _load_split(study: Study, response: traits.Response, trait: int, split: int) -> _Split:
    fit, hypotheses, families = (
        training.load_split(study, sparse_models.models, trait, split),
        loci.loci(study),
        relatives.families(study),
    )
    train, test = (
        np.flatnonzero(mask).astype(np.uint32) for mask in (response.known & ~fit["test"], fit["test"])
    )
    variance = float(np.mean((response.scores - fit["eta"])[train] ** 2))
    held_out = HeldOut(
        response.family,
        response.scores,
        train,
        test,
        variance,
        float(fit["penalty"]),
    )
    relatedness = Relatedness(*fit["relatedness"]) if len(families.pairs) or families.pedigreed else None
    return _Split(
        split,
        held_out,
        fit["eta"][train],
        fit["eta"][test],
        fit["variant"],
        hypotheses.block_of[fit["variant"]],
        fit["effects"],
        fit["tested"],
        fit["weights"],
        relatedness,
        np.unique(families.labels[test], return_inverse=True)[1],
        float(fit["resemblance"]),
    )


@derived_briefly
def _load_group(study: Study, group: int) -> dict[int, _Trait]:
    loaded = {}
    for trait in traits.traits_of_group(study, group):
        response, scan = traits.response(study, trait), scanning.scan_of(study, trait)
        splits = [_load_split(study, response, trait, split) for split in range(study.settings.splits)]
        loaded[trait] = _Trait(splits, scan["z"], scan["score"], scan["lopsided"] | out_of_equilibrium(study))
    return loaded


def _variant_model(
    study: Study, nearby: Neighbourhoods, split: _Split, variant: int, conditional: GenotypeConditional
) -> VariantModel:
    """The model with the whole block taken out but for the variant, since only that is redrawn."""
    held_out, own = split.held_out, np.zeros(4)
    rest_train, rest_test = split.eta_train, split.eta_test
    for k in np.flatnonzero(split.blocks == loci.loci(study).block_of[variant]):
        is_own = split.variants[k] == variant
        codes = conditional.codes if is_own else nearby.codes(split.variants[k])
        rest_train = without_effect(rest_train, split.effects[k], codes, held_out.train)
        rest_test = without_effect(rest_test, split.effects[k], codes, held_out.test)
        own += is_own * split.effects[k]
    if split.resemblance:  # Family effects use the variant's expected value, never the one that is redrawn.
        family = held_out.family
        mean = family.mean(rest_test + own @ conditional.law(held_out.test).probabilities)
        shift = predicted_by_family(held_out.y_test - mean, split.families, split.resemblance)
        rest_test = (rest_test + shift / family.variance(mean).mean()).astype(np.float32)
    mean, deviation = qc.passed(study).means[variant], covariates.deviations(study)[variant]
    return VariantModel(held_out, rest_train, rest_test, mean, deviation, own)


def _test(
    study: Study, nearby: Neighbourhoods, split: _Split, variant: int, conditional: GenotypeConditional
) -> float:
    settings, held_out = study.settings, split.held_out
    model = _variant_model(study, nearby, split, variant, conditional)
    rng = random_stream(settings.seed, "test", split.number, variant)
    trial = Trial(variant, model, conditional, held_out.y, held_out.train, held_out.test, rng)
    return p_value(trial, METHODS[settings.method], settings.resamples, split.relatedness)


def _check(nearby: Neighbourhoods, trait: _Trait, variant: int) -> tuple[int, float]:
    prediction = nearby.predict_from_all(variant)
    return variant, log_odds_of_error(prediction, trait.score, trait.score[variant], trait.z[variant])


def _as_columns(records: list[tuple[float, ...]], columns: dict[str, type]) -> Result:
    return {
        name: np.array([record[k] for record in records], kind)
        for k, (name, kind) in enumerate(columns.items())
    }


@stage(
    "Randomization tests",
    sparse_models.models,
    scanning.scan,
    tasks=traits.group_tasks,
    reads=lambda study: (study.settings.method, study.settings.resamples),
)
def tests(study: Study, task: int) -> Result:
    group, shard = divmod(task, qc.shard_count(study))
    loaded, span = _load_group(study, group), qc.shard_rows(study, len(qc.passed(study)), shard)
    wanted: dict[int, list[tuple[int, _Split, float]]] = defaultdict(list)
    checked, block_mates = {}, [np.zeros(0, int)]
    for number, trait in loaded.items():
        doubtful = trait.suspect[span].copy()
        for split in trait.splits:
            here = (split.tested >= span.start) & (split.tested < span.stop)
            for variant, weight in zip(split.tested[here].tolist(), split.weights[here], strict=True):
                wanted[variant].append((number, split, weight))
            doubtful[split.tested[here] - span.start] = True
            block_mates.append(
                split.variants[np.isin(split.blocks, loci.loci(study).block_of[split.tested[here]])]
            )
        checked[number] = span.start + np.flatnonzero(doubtful & (np.abs(trait.z[span]) > LEAST_CHECKED_Z))
    all_checked = np.unique(np.concatenate([np.zeros(0, int), *checked.values()]))
    nearby = Neighbourhoods(study, np.array(list(wanted), int), all_checked, np.concatenate(block_mates))

    trainings = {}
    if study.settings.paper_recipe:
        for number, trait in loaded.items():
            train = np.bincount(trait.splits[0].held_out.train, minlength=len(trait.splits[0].held_out.y)) > 0
            trainings[number] = nearby.on_training_samples(train), train
    records: dict[int, list[tuple[float, ...]]] = {number: [] for number in loaded}
    for variant, uses in sorted(wanted.items()):
        for k, (number, split, weight) in enumerate(uses):
            if k == 0 or trainings:
                conditional, flank_r2 = nearby.conditional(variant, trainings.get(number))
                fit = conditional.variance_ratio()
            p = _test(study, nearby, split, variant, conditional)
            records[number].append((variant, weight, p, flank_r2, fit))
    return in_parts(
        {
            number: _as_columns(records[number], _TEST_COLUMNS)
            | _as_columns([_check(nearby, trait, variant) for variant in checked[number]], _CHECK_COLUMNS)
            for number, trait in loaded.items()
        }
    )
