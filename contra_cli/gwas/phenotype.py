"""A trait as the models see it, and whether it can be analysed."""

from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array, random_stream
from contra_cli.errors import TraitRefusedError
from contra_cli.gwas.cohort.candidates import Candidates
from contra_cli.gwas.cohort.design import Design, orthonormal_rows
from contra_cli.gwas.cohort.sample_qc import KeptSamples
from contra_cli.gwas.glm import Family, fit_glm
from contra_cli.inference.ranks import normal_scores
from contra_cli.observations import Covariates, Trait

# Chosen, so that every split has some of each:
_LEAST_PER_CLASS = 10
_LEAST_SAMPLES = 30
_SAMPLES_PER_COVARIATE = 2
_MOST_NAMED = 5
# Chosen:
_EVEN_ENOUGH = 0.9  # the effective share of the cohort, above which everyone's LD will do
_FULL_WEIGHT = 0.8  # the quantile of the weight, by weight, above which every sample is drawn


@dataclass(frozen=True, eq=False)
class Phenotype:
    """Over the samples that pass QC."""

    name: str
    family: Family
    known: Array
    values: Array  # as given, NaN where unknown
    scores: Array  # what the models fit, 0 where unknown


def prepare_phenotype(
    trait: Trait, covariates: Covariates, candidates: Candidates, kept: KeptSamples
) -> Phenotype:
    """A quantitative trait is modelled by its normal scores, so that outliers cannot mask a locus."""
    lost_samples = (kept.mask != candidates.genotypes.kept).any()
    if lost_samples and (reason := find_refusal(trait, covariates, kept.mask)):
        raise TraitRefusedError(f"After --mind, {reason}")
    known = known_samples(trait, covariates)[kept.mask]
    values = np.where(known, trait.values[kept.mask], np.nan)
    scores = np.nan_to_num(values)
    if not trait.binary:
        scores[known] = normal_scores(values[known])
    return Phenotype(trait.name, Family(trait.binary), known, values, scores)


def carrying_samples(phenotype: Phenotype, design: Design, seed: int) -> Array:
    """A mask of samples, drawn in proportion to their weight in the trait's statistics.

    LD differs between ancestries, and a conditional is only right for the mix that it was fitted on.
    The weight is 0 without the trait, and for a binary one its variance given the covariates.
    """
    weights = phenotype.known.astype(float)
    if phenotype.family.binary:
        rows = design.basis * np.sqrt(len(weights))
        weights *= phenotype.family.moments(
            fit_glm(phenotype.family, rows, phenotype.scores, weights)[0] @ rows
        )[1]
    if weights.mean() ** 2 >= _EVEN_ENOUGH * (weights**2).mean():
        return np.ones(len(weights), bool)
    ordered = np.sort(weights)
    full = ordered[ordered.cumsum().searchsorted(_FULL_WEIGHT * weights.sum())]
    return full * random_stream(seed, "carriers").random(len(weights)) < weights


def known_samples(trait: Trait, covariates: Covariates) -> Array:
    return ~np.isnan(trait.values) & ~np.isnan(covariates.values).any(axis=1)


def find_refusal(trait: Trait, covariates: Covariates, samples: Array) -> str | None:
    """Why the trait cannot be analysed on these samples, if so."""
    used = samples & known_samples(trait, covariates)
    y = trait.values[used]
    columns = covariates.values[used]
    cases, controls = int((y == 1).sum()), int((y == 0).sum())
    where = "among the samples with genotypes and covariates"
    if trait.binary and min(cases, controls) < _LEAST_PER_CLASS:
        counts = f"{cases} cases and {controls} controls"
        return f"{trait.name} has {counts} {where}; splitting needs {_LEAST_PER_CLASS} of each."
    if len(y) < (needed := _LEAST_SAMPLES + _SAMPLES_PER_COVARIATE * columns.shape[1]):
        return f"{trait.name} has {len(y)} values {where}; it needs {needed}."
    if y.min() == y.max():
        return f"{trait.name} has one value only {where}; check the column."
    if not columns.size or not _determines(trait, columns, y):
        return None
    culprits = list(range(columns.shape[1]))
    for k in reversed(range(columns.shape[1])):
        if len(culprits) > 1 and _determines(trait, columns[:, [j for j in culprits if j != k]], y):
            culprits.remove(k)
    effect = "separates the cases from the controls of" if trait.binary else "determines"
    names = " with ".join(covariates.names[k] for k in culprits[:_MOST_NAMED])
    return f"The covariate {names} {effect} {trait.name}; leave it out with --covar-name."


def _determines(trait: Trait, columns: Array, y: Array) -> bool:
    basis = orthonormal_rows(columns)[0] * np.sqrt(len(y))
    if not trait.binary:
        centred = y - y.mean()
        return bool(((basis @ centred) ** 2).sum() / len(y) > (1 - 1e-9) * (centred @ centred))
    fitted = fit_glm(Family(binary=True), basis, y, np.ones(len(y)), may_diverge=True)[0] @ basis
    scores = np.vstack([fitted, columns.T, -columns.T])
    return bool((scores[:, y == 1].min(axis=1) > scores[:, y == 0].max(axis=1)).any())
