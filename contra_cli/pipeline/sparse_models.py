"""The stage that fits each split's L1 model, and settles what is tested and with what weight."""

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genetics.lanes import from_lanes
from contra_cli.models.genotype.relatives import moments_from_markers, moments_from_pairs
from contra_cli.outputs.store import Result
from contra_cli.pipeline import covariates, loci, qc, relatives, structure, training, traits
from contra_cli.pipeline.stage import Study, concatenate, in_parts, stage, take

_PEDIGREE_MARKERS = 16384


@stage("Sparse models", training.rescores, tasks=traits.split_tasks)
def models(study: Study, task: int) -> Result:
    trait, splits = traits.splits_of_task(study, task)
    if not splits:
        return {}
    response, screen = traits.response(study, trait), loci.loci(study).screen
    starts = {split: training.load_split(study, training.anchors, trait, split) for split in splits}
    found = training.leads(study, training.rescores, trait)
    found = take(found, np.isin(found["split"], splits))
    promising = found["z"] > screen.threshold - training.SCREEN_MARGIN
    needed = [found["variant"][promising], *(start["variant"] for start in starts.values())]
    fit, parts = training.SplitFitter(study, np.concatenate(needed)), {}
    for split, start in starts.items():
        problem, own = traits.training_problem(study, response, start["test"]), found["split"] == split
        others = np.setdiff1d(found["variant"][own & promising], start["variant"])
        fresh = training.new_features(others, screen.threshold)
        scale = training.gradient_scale(problem, start["eta"])
        features, eta = fit(
            problem, concatenate([{name: start[name] for name in fresh}, fresh]), start["eta"], scale
        )
        tested, weights = _choose_tests(study, features, found["variant"][own])
        parts[split] = {
            "test": start["test"],
            "eta": from_lanes(eta, len(response.known)),
            "scale": np.array(scale),
            "variant": features["variant"],
            "effects": training.feature_levels(study, features)
            * features["beta"][:, None].astype(np.float32),
            "tested": tested,
            "weights": weights,
            "z": features["z"],
        }
    for part, moments in zip(
        parts.values(), _relatedness(study, response, list(parts.values())), strict=True
    ):
        part["relatedness"] = moments
    return in_parts(parts)


def _choose_tests(study: Study, features: Result, leads: Array) -> tuple[Array, Array]:
    """One variant for each block that the model uses, and its share of the split's error budget."""
    hypotheses = loci.loci(study)
    order = np.argsort(-features["z"], kind="stable")
    variants = np.r_[features["variant"][order], leads[: 0 if study.settings.screen else None]]
    first = np.unique(hypotheses.block_of[variants], return_index=True)[1]
    weights = (
        hypotheses.screen.weights(features["z"][order][first])
        if study.settings.screen
        else np.ones(len(first))
    )
    return variants[first], weights / weights.sum()


def _relatedness(study: Study, response: traits.Response, fits: list[Result]) -> Array:
    """For each split, the moments that `Relatedness` takes."""
    families, passed = relatives.families(study), qc.passed(study)
    residuals = np.stack(
        [response.known * (response.scores - response.family.mean(fit["eta"])) for fit in fits]
    )
    held_out = np.stack([fit["test"] for fit in fits])
    sides = np.stack([residuals * ~held_out, residuals * held_out])
    sides /= np.linalg.norm(sides, axis=2, keepdims=True).clip(1e-12)
    if not families.pedigreed:
        return np.stack(
            [moments_from_pairs(a, b, families.pairs, families.kinship) for a, b in sides.swapaxes(0, 1)]
        )
    basis, rows = (
        covariates.design(study).basis,
        structure.evenly(structure.marker_rows(study), _PEDIGREE_MARKERS),
    )
    train, test = sides - sides @ basis.T @ basis
    scales = 1 / covariates.deviations(study)[rows]
    return moments_from_markers(train, test, passed.genotypes.take(rows), passed.means[rows], scales)
