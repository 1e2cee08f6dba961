"""The strongest loci, fitted first so that they neither hide nor mimic the weaker ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from contra_cli.genotypes.chunk import arrange
from contra_cli.gwas.cohort.design import Design
from contra_cli.gwas.hypotheses.loci import Loci
from contra_cli.gwas.parts import Part
from contra_cli.gwas.recipe import Recipe
from contra_cli.gwas.splits import BlindedTrait
from contra_cli.gwas.training.baseline import Predictor, regression_of
from contra_cli.gwas.training.scoring import Leads, Residuals
from contra_cli.gwas.training.screen import Screen
from contra_cli.gwas.training.terms import TermCoder, TermFitter, Terms

_ANCHOR_PENALTY = 0.5  # Chosen, as a z-score: just enough to keep a Mendelian effect finite.


@dataclass(frozen=True, eq=False)
class Anchors:
    terms: Terms
    predictor: Predictor


def fit_anchors(
    part: Part,
    trait: BlindedTrait,
    baselines: Sequence[list[Predictor]],
    leads: Leads,
    design: Design,
    coder: TermCoder,
    loci: Loci,
    recipe: Recipe,
) -> list[Anchors]:
    splits = recipe.batch(part)
    threshold = (
        np.inf if recipe.as_published else Screen(loci.n_tests, recipe.train_fraction).anchor_threshold
    )
    strong = leads.where((leads.z > threshold) & np.isin(leads.split, splits))
    fitter = TermFitter(coder, strong.variant)
    fitted = []
    for split, baseline in zip(splits, baselines[part.number], strict=True):
        problem = regression_of(trait.without(baseline.held_out), design)
        eta = arrange(baseline.eta)
        scale = problem.gradient_scale(eta)
        own = strong.of_split(split)
        # Strongest first, so that it takes the signal before its proxies in other blocks can.
        terms, eta = fitter.fit(
            problem, Terms.unfitted(own.variant[np.argsort(-own.z)], threshold), eta, scale
        )
        terms = replace(terms, penalty=np.full(len(terms), _ANCHOR_PENALTY))
        terms, eta = fitter.fit(
            problem, Terms.joined([terms, coder.dominance_terms(terms.variant)]), eta, scale
        )
        fitted.append(Anchors(terms, Predictor.of(baseline.held_out, problem, eta, recipe.seed, split)))
    return fitted


def residuals_after(batches: Sequence[list[Anchors]]) -> Residuals | None:
    """None if no split has an anchor, as the first scores then stand."""
    fitted = [anchors for batch in batches for anchors in batch]
    if not any(len(anchors.terms) for anchors in fitted):
        return None
    return Residuals.of([[anchors.predictor for anchors in fitted]])
