"""The terms of a split's sparse model: a variant's dosage, or its departure from additivity."""

from dataclasses import dataclass, replace

import numpy as np

from contra_cli.arrays import Array, Columnar
from contra_cli.genotypes.calls import MISSING, ONE, TWO, ZERO, centred_levels
from contra_cli.gwas.cohort.design import Projections
from contra_cli.gwas.cohort.variant_qc import Passed
from contra_cli.gwas.recipe import Recipe
from contra_cli.gwas.training.lasso import Regression, fit_lasso
from contra_cli.observations import UNKNOWN_SEX

# As z-scores:
_DOMINANCE_PENALTY = 3.5  # Tuned, on cohorts that were not recorded.
_TOLERANCE = 0.02  # Chosen: training z-scores are then within it of an exact fit's.

# Derived: levels in this proportion, each over its call's count, are uncorrelated with the dosage.
_BEND = np.zeros(4)
_BEND[[TWO, ONE, ZERO]] = 1, -2, 1


@dataclass(frozen=True, eq=False)
class Terms(Columnar):
    variant: Array
    is_dominance: Array
    penalty: Array  # as a z-score
    beta: Array
    z: Array  # as it would be unshrunk

    @classmethod
    def unfitted(cls, variants: Array, penalty: float, *, is_dominance: bool = False) -> Terms:
        n = len(variants)
        return cls(variants, np.full(n, is_dominance), np.full(n, penalty), beta=np.zeros(n), z=np.zeros(n))


@dataclass(frozen=True, eq=False)
class TermCoder:
    passed: Passed
    projections: Projections
    recipe: Recipe

    def dominance_terms(self, variants: Array) -> Terms:
        """Without them, a variant's neighbours would pick up its recessive effect."""
        genotypes = self.passed.genotypes
        if self.recipe.as_published:
            variants = variants[:0]
        elif UNKNOWN_SEX in genotypes.sex:  # A heterozygous call on X would stand in for sex.
            variants = variants[~genotypes.male_haploid[variants]]
        return Terms.unfitted(variants, _DOMINANCE_PENALTY, is_dominance=True)

    def levels(self, terms: Terms) -> Array:
        """(terms, 4): the value of each call, scaled to unit variance."""
        deviations = self.projections.deviations[terms.variant, None]
        additive = centred_levels(self.passed.means[terms.variant]) / deviations
        counts = self.passed.counts[terms.variant]
        has_all_three = np.delete(counts, MISSING, 1).min(axis=1, keepdims=True) > 0
        bent = np.where(has_all_three, _BEND / counts.clip(1), 0)
        bent /= np.sqrt((bent**2 * counts).sum(axis=1) / counts.sum(axis=1)).clip(1e-12)[:, None]
        return np.where(terms.is_dominance[:, None], bent, additive).astype(np.float32)


class TermFitter:
    """Fits some splits, reading the variants that any of them needs once."""

    def __init__(self, coder: TermCoder, variants: Array) -> None:
        self._coder = coder
        self._variants = np.unique(variants)
        self._chunk = coder.passed.genotypes.read(self._variants)

    def fit(self, problem: Regression, terms: Terms, eta: Array, scale: float) -> tuple[Terms, Array]:
        """The terms that stay, and the new predictor. `scale` is the deviation of a null term's gradient."""
        if not len(terms):
            return terms, eta
        fit = fit_lasso(
            problem,
            self._chunk,
            rows=np.searchsorted(self._variants, terms.variant),
            levels=self._coder.levels(terms),
            penalties=terms.penalty * scale,
            start=terms.beta,
            eta=eta,
            tolerance=_TOLERANCE * scale,
        )
        z = terms.penalty + np.abs(fit.coefficients) * fit.curvatures / scale
        return replace(terms, beta=fit.coefficients, z=z).where(fit.coefficients != 0), fit.eta
