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
from contra_cli.models.genotype.artefacts import LEAST_CHECKED_Z
from contra_cli.models.genotype.conditional import GenotypeConditional
from contra_cli.models.genotype.relatives import Relatedness
from contra_cli.models.genotype.response import HeldOut, VariantModel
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
    "split": int,
    "ztr": float,
}
_CHECK_COLUMNS = {"checked": int, "neighbour_z": float, "neighbour_r2": float}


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
    z: Array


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
    train, test = np.flatnonzero(response.known & ~fit["test"]), np.flatnonzero(fit["test"])
    variance = float(np.mean((response.scores - fit["eta"])[train] ** 2))
    held_out = HeldOut(
        response.family,
        response.scores,
        train,
        test,
        variance,
        hypotheses.screen.threshold * float(fit["scale"]),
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
        fit["z"],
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
    study: Study, nearby: Neighbourhoods, split: _Split, variant: int, codes: Array
) -> VariantModel:
    """The model with the whole block taken out but for the variant, since only that is redrawn."""
    held_out, own = split.held_out, np.zeros(4)
    rest_train, rest_test = split.eta_train, split.eta_test
    for k in np.flatnonzero(split.blocks == loci.loci(study).block_of[variant]):
        is_own = split.variants[k] == variant
        effect = split.effects[k].take(codes if is_own else nearby.codes(split.variants[k]))
        rest_train, rest_test = (
            rest_train - effect.take(held_out.train),
            rest_test - effect.take(held_out.test),
        )
        own += is_own * split.effects[k]
    mean, deviation = qc.passed(study).means[variant], covariates.deviations(study)[variant]
    return VariantModel(held_out, rest_train, rest_test, mean, deviation, own)


def _test(
    study: Study, nearby: Neighbourhoods, split: _Split, variant: int, conditional: GenotypeConditional
) -> float:
    settings, held_out = study.settings, split.held_out
    model = _variant_model(study, nearby, split, variant, conditional.codes)
    rng = random_stream(settings.seed, "test", split.number, variant)
    trial = Trial(variant, model, conditional, held_out.y, held_out.train, held_out.test, rng)
    return p_value(trial, METHODS[settings.method], settings.resamples, split.relatedness)


def _check(study: Study, nearby: Neighbourhoods, trait: _Trait, variant: int) -> tuple[int, float, float]:
    """The scan's z-score for the variant as its neighbours predict it, and how well they do."""
    prediction = nearby.predict_from_all(variant)
    squares = covariates.deviations(study)[variant] ** 2 * qc.passed(study).genotypes.n_samples
    spread = trait.score[variant] / trait.z[variant] * np.sqrt(max(prediction.variance, 1e-12) / squares)
    return (
        variant,
        prediction.weights @ np.nan_to_num(trait.score[prediction.neighbours]) / spread,
        prediction.r2,
    )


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
    if not study.settings.screen and study.settings.splits == 1:  # the paper's recipe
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
            records[number].append(
                (
                    variant,
                    weight,
                    p,
                    flank_r2,
                    fit,
                    split.number,
                    split.z[split.variants == variant].max(initial=0),
                )
            )
    return in_parts(
        {
            number: _as_columns(records[number], _TEST_COLUMNS)
            | _as_columns(
                [_check(study, nearby, trait, variant) for variant in checked[number]], _CHECK_COLUMNS
            )
            for number, trait in loaded.items()
        }
    )
