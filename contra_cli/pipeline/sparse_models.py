"""The stage that fits each split's L1 model, and settles what is tested and with what weight."""

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genetics.lanes import from_lanes
from contra_cli.inference.splits import Screen, budget_shares
from contra_cli.models.genotype import relatives as kin
from contra_cli.outputs.store import Result
from contra_cli.pipeline import covariates, loci, qc, relatives, training, traits
from contra_cli.pipeline.stage import Study, concatenate, in_parts, stage, take


@stage("Sparse models", training.rescores, tasks=traits.split_tasks)
def models(study: Study, task: int) -> Result:
    trait, splits = traits.splits_of_task(study, task)
    if not splits:
        return {}
    response, found = traits.response(study, trait), training.leads(study, training.rescores, trait)
    starts = list(study.load_parts(training.anchors, task).values())
    leads = [take(found, found["split"] == split) for split in splits]
    # Relatives inflate training z-scores too, and would fill the model with their family effects.
    plain = study.load_parts(training.baseline, task).values()
    before = np.stack([_residuals(response, fit["eta"]) * ~fit["test"] for fit in plain])
    inflations = np.sqrt(_moments(study, before, before)[:, 0].clip(1))
    screens = [
        loci.loci(study).screen.adapted_to(np.r_[own["z"], start["z"][~start["dominance"]]] / inflation)
        for own, start, inflation in zip(leads, starts, inflations, strict=True)
    ]
    fresh = [
        np.setdiff1d(
            own["variant"][own["z"] / inflation > screen.threshold - training.SCREEN_MARGIN], start["variant"]
        )
        for own, start, inflation, screen in zip(leads, starts, inflations, screens, strict=True)
    ]
    fit = training.SplitFitter(study, np.concatenate([*fresh, *(start["variant"] for start in starts)]))

    parts, after = {}, []
    for k, (split, start, screen) in enumerate(zip(splits, starts, screens, strict=True)):
        problem = traits.training_problem(study, response, start["test"])
        scale = training.gradient_scale(problem, start["eta"]) * inflations[k]
        bends = training.bend_features(study, fresh[k])
        added = concatenate([training.new_features(fresh[k], screen.threshold), bends])
        features, eta = fit(
            problem, concatenate([{name: start[name] for name in added}, added]), start["eta"], scale
        )
        tested, weights = _choose_tests(study, screen, features, leads[k]["variant"])
        train, labels = response.known & ~start["test"], relatives.families(study).labels
        resemblance = kin.family_resemblance(before[k][train], labels[train])
        residuals = _residuals(response, eta)
        residuals[start["test"]] -= kin.predicted_by_family(
            residuals[start["test"]], labels[start["test"]], resemblance
        )
        after.append((residuals * train, residuals * start["test"]))
        parts[split] = {
            "test": start["test"],
            "eta": from_lanes(eta, len(train)),
            "penalty": np.array(screen.threshold * scale),
            "resemblance": np.array(resemblance),
            "variant": features["variant"],
            "effects": training.feature_levels(study, features)
            * features["beta"][:, None].astype(np.float32),
            "tested": tested,
            "weights": weights,
        }
    for part, moments in zip(parts.values(), _moments(study, *np.stack(after, axis=1)), strict=True):
        part["relatedness"] = moments
    return in_parts(parts)


def _residuals(response: traits.Response, eta: Array) -> Array:
    return response.known * (response.scores - response.family.mean(from_lanes(eta, len(response.known))))


def _choose_tests(study: Study, screen: Screen, features: Result, leads: Array) -> tuple[Array, Array]:
    """One variant for each block that the model uses, and its share of the split's error budget."""
    screened, order = study.settings.screen, np.argsort(-features["z"], kind="stable")
    order = order[features["z"][order] >= screen.threshold]  # An anchor may owe its place to relatives.
    variants = np.r_[features["variant"][order], leads[: 0 if screened else None]]
    first = np.unique(loci.loci(study).block_of[variants], return_index=True)[1]
    weights = screen.weights(features["z"][order][first]) if screened else np.ones(len(first))
    return variants[first], budget_shares(weights, study.settings.splits)


def _moments(study: Study, train: Array, test: Array) -> Array:
    """From training and test residuals with a row for each split, the moments that `Relatedness` takes."""
    families, passed = relatives.families(study), qc.passed(study)
    train, test = (side / np.linalg.norm(side, axis=1, keepdims=True).clip(1e-12) for side in (train, test))
    if not families.pedigreed:
        return kin.moments_from_pairs(train, test, families.pairs, families.kinship)
    basis, rows = covariates.design(study).basis, relatives.kinship_rows(study)
    train, test = (side - side @ basis.T @ basis for side in (train, test))
    scales = 1 / covariates.deviations(study)[rows]
    return kin.moments_from_markers(train, test, passed.genotypes.take(rows), passed.means[rows], scales)
