"""What one split learns from its training samples: a model, and which variants to test."""

from dataclasses import dataclass, replace

import numpy as np

from twin import borrowed, relatives, screen
from twin.regression import fit_lasso, fit_ridge

ANCHOR_PENALTY = 0.5
DOMINANCE_PENALTY = 3.5
MARGIN = 0.15


@dataclass(frozen=True)
class Term:
    variant: int
    penalty: float  # as a z-score
    dominance: bool = False
    effects: np.ndarray | None = None  # once fitted, on 0, 1 and 2 copies
    z: float = 0.0


@dataclass(frozen=True)
class Model:
    terms: list[Term]
    eta: np.ndarray  # of every sample
    penalty: float  # on a standardised variant's coefficient
    inflation: float
    resemblance: float
    shares: dict[int, float]  # of the error budget, by tested variant


def at_calls(levels, calls):
    """Each sample's level, or 0 for a missing call."""
    return np.r_[levels, 0][np.nan_to_num(calls, nan=3).astype(int)]


def levels_of(cohort, term):
    """The term's values at 0, 1 and 2 copies, with mean 0 and unit variance."""
    calls = cohort.calls[term.variant]
    if not term.dominance:
        return (np.arange(3) - np.nanmean(calls)) / cohort.deviations[term.variant]
    counts = np.array([(calls == copies).sum() for copies in range(3)])
    if not counts.all():
        return np.zeros(3)
    levels = np.array([1, -2, 1]) / counts
    return levels / at_calls(levels, calls).std()


def dominance_terms(variants):
    return [Term(variant, DOMINANCE_PENALTY, dominance=True) for variant in variants]


def fit(cohort, trait, terms, scale):
    """The terms that stay and the predictor. `scale` turns a z-score into a gradient."""
    levels = [levels_of(cohort, term) for term in terms]
    columns = [at_calls(own, cohort.calls[term.variant]) for own, term in zip(levels, terms, strict=True)]
    design = np.column_stack([*columns, cohort.basis])
    penalties = np.r_[[term.penalty * scale for term in terms], np.zeros(cohort.basis.shape[1])]
    beta = fit_lasso(trait, design, penalties)
    eta = design @ beta
    shrunk_z = np.abs(beta) * (trait.variances(eta) @ design**2) / scale
    fitted = [
        replace(term, effects=beta[k] * levels[k], z=term.penalty + shrunk_z[k])
        for k, term in enumerate(terms)
        if beta[k]
    ]
    return fitted, eta


def best_in_blocks(cohort, residuals, uniforms):
    """Each block's best variant and its z-score, on residuals rounded at random to whole numbers."""
    rounded = np.floor(126 * residuals / np.abs(residuals).max() + uniforms)
    z = np.abs(cohort.centred @ rounded) / (cohort.deviations * np.linalg.norm(rounded))
    order = np.argsort(-z)
    _, first = np.unique(cohort.blocks[order], return_index=True)
    return {variant: z[variant] for variant in order[first]}


def fit_anchors(cohort, trait, residuals, uniforms):
    threshold = screen.boundary(cohort.n_tags, nulls=1)
    scale = np.linalg.norm(residuals)
    leads = best_in_blocks(cohort, residuals, uniforms)
    strong = [Term(variant, threshold) for variant, z in leads.items() if z > threshold]
    survivors = [term.variant for term in fit(cohort, trait, strong, scale)[0]]
    anchors = [Term(variant, ANCHOR_PENALTY) for variant in survivors]
    return fit(cohort, trait, anchors + dominance_terms(survivors), scale)


def weights_of(cohort, terms, boundary):
    """The variant of each block's strongest term is tested, if that term reaches the threshold."""
    strongest = {cohort.blocks[term.variant]: term for term in sorted(terms, key=lambda term: term.z)}
    return {
        term.variant: screen.weight(boundary, term.z)
        for term in strongest.values()
        if term.z >= screen.threshold(boundary)
    }


def train(cohort, trait, seed, split, n_splits):
    """`trait` is known for the training samples only."""
    uniforms = borrowed.rounding_uniforms(len(trait.values), seed, split)
    baseline = trait.residuals(cohort.basis @ fit_ridge(trait, cohort.basis))
    inflation = relatives.inflation(cohort, baseline)

    anchors, eta = fit_anchors(cohort, trait, baseline, uniforms)
    residuals = trait.residuals(eta)
    leads = best_in_blocks(cohort, residuals, uniforms)
    evidence = [*leads.values(), *(term.z for term in anchors if not term.dominance)]
    boundary = screen.selection_boundary(cohort.n_tags, np.array(evidence) / inflation)
    threshold = screen.threshold(boundary)

    anchored = {term.variant for term in anchors}
    near = [variant for variant, z in leads.items() if z / inflation > threshold - MARGIN]
    fresh = [variant for variant in near if variant not in anchored]
    candidates = anchors + [Term(variant, threshold) for variant in fresh] + dominance_terms(fresh)
    scale = np.linalg.norm(residuals) * inflation
    terms, eta = fit(cohort, trait, candidates, scale)
    return Model(
        terms=terms,
        eta=eta,
        penalty=threshold * scale,
        inflation=inflation,
        resemblance=relatives.resemblance(baseline[trait.known], cohort.families[trait.known]),
        shares=screen.shares(weights_of(cohort, terms, boundary), n_splits),
    )
