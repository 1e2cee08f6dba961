"""Each split's L1 model, which settles what is tested and with what weight."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genotypes.chunk import arrange, restore
from contra_cli.gwas.cohort.design import Design
from contra_cli.gwas.cohort.relationship import Relationship
from contra_cli.gwas.hypotheses.loci import Loci
from contra_cli.gwas.parts import Part
from contra_cli.gwas.recipe import Recipe
from contra_cli.gwas.splits import BlindedTrait
from contra_cli.gwas.training.anchors import Anchors
from contra_cli.gwas.training.baseline import Predictor, regression_of
from contra_cli.gwas.training.kin import family_resemblance, score_inflation
from contra_cli.gwas.training.scoring import Leads
from contra_cli.gwas.training.screen import SCREEN_MARGIN, Screen, budget_shares
from contra_cli.gwas.training.terms import TermCoder, TermFitter, Terms


@dataclass(frozen=True, eq=False)
class SplitModel:
    held_out: Array
    eta: Array  # of every sample
    penalty: float  # on a term of unit variance
    resemblance: float  # of relatives' residuals
    variants: Array  # of its terms
    effects: Array  # (terms, 4), of each call
    tested: Array  # variants
    shares: Array  # of the split's error budget, for each of those


@dataclass(frozen=True, eq=False)
class _Shortlist:
    screen: Screen
    leads: Array  # every block's best variant
    fresh: Array  # those that are offered to the model, and are no anchors


def fit_models(
    part: Part,
    trait: BlindedTrait,
    baselines: Sequence[list[Predictor]],
    anchors: Sequence[list[Anchors]],
    leads: Leads,
    design: Design,
    coder: TermCoder,
    relationship: Relationship,
    loci: Loci,
    recipe: Recipe,
) -> list[SplitModel]:
    starts = anchors[part.number]
    trainings = [trait.without(start.predictor.held_out) for start in starts]
    plain_residuals = np.stack(
        [
            training.residuals(baseline.eta)
            for training, baseline in zip(trainings, baselines[part.number], strict=True)
        ]
    )
    inflations = score_inflation(plain_residuals, relationship)
    shortlists = [
        _shortlist(Screen(loci.n_tests, recipe.train_fraction), leads.of_split(split), start.terms, inflation)
        for split, start, inflation in zip(recipe.batch(part), starts, inflations, strict=True)
    ]
    needed = [*(shortlist.fresh for shortlist in shortlists), *(start.terms.variant for start in starts)]
    fitter = TermFitter(coder, np.concatenate(needed))

    models = []
    for k, (training, start, shortlist) in enumerate(zip(trainings, starts, shortlists, strict=True)):
        problem = regression_of(training, design)
        eta = arrange(start.predictor.eta)
        scale = problem.gradient_scale(eta) * inflations[k]
        additive = Terms.unfitted(shortlist.fresh, shortlist.screen.threshold)
        offered = Terms.joined([start.terms, additive, coder.dominance_terms(shortlist.fresh)])
        terms, eta = fitter.fit(problem, offered, eta, scale)
        tested, shares = _choose_tests(terms, shortlist, loci, recipe)
        train = training.samples
        models.append(
            SplitModel(
                held_out=start.predictor.held_out,
                eta=restore(eta, len(train)),
                penalty=shortlist.screen.threshold * scale,
                resemblance=family_resemblance(
                    plain_residuals[k][train], relationship.families.labels[train]
                ),
                variants=terms.variant,
                effects=coder.levels(terms) * terms.beta[:, None].astype(np.float32),
                tested=tested,
                shares=shares,
            )
        )
    return models


def _shortlist(screen: Screen, leads: Leads, anchors: Terms, inflation: float) -> _Shortlist:
    screen = screen.adapted_to(np.r_[leads.z, anchors.z[~anchors.is_dominance]] / inflation)
    promising = leads.variant[leads.z / inflation > screen.threshold - SCREEN_MARGIN]
    return _Shortlist(screen, leads.variant, fresh=np.setdiff1d(promising, anchors.variant))


def _choose_tests(terms: Terms, shortlist: _Shortlist, loci: Loci, recipe: Recipe) -> tuple[Array, Array]:
    """One variant for each block that the model uses, and its share of the split's error budget."""
    terms = terms.where(np.argsort(-terms.z, kind="stable"))
    terms = terms.where(terms.z >= shortlist.screen.threshold)  # An anchor may owe its place to relatives.
    variants = terms.variant if recipe.screen else np.r_[terms.variant, shortlist.leads]
    first = np.unique(loci.block_of[variants], return_index=True)[1]
    weights = shortlist.screen.weights(terms.z[first]) if recipe.screen else np.ones(len(first))
    return variants[first], budget_shares(weights, recipe.splits)
