"""The conditionals of some tested variants, fitted on one read of their flanks."""

from dataclasses import dataclass, replace

import numpy as np

from contra_cli.arrays import Array, whitened
from contra_cli.genotypes.calls import mean_dosage, sum_of_squares
from contra_cli.genotypes.chunk import Columns, arrange
from contra_cli.genotypes.ld import Sketcher
from contra_cli.gwas.cohort.design import Design, Projections
from contra_cli.gwas.cohort.variant_qc import Passed
from contra_cli.gwas.conditionals.probabilities import GenotypeConditional
from contra_cli.gwas.conditionals.region import Prediction, Region
from contra_cli.gwas.hypotheses.flanks import Flanks

_CHECKING_NEIGHBOURS = 24  # Chosen.


@dataclass(frozen=True, eq=False)
class Genome:
    """All that conditionals are fitted from."""

    passed: Passed
    design: Design
    projections: Projections
    sketcher: Sketcher
    flanks: Flanks


class Neighbourhoods:
    """Reads all that is needed to fit conditionals of `tested` and to check `checked`, and `others` too."""

    def __init__(self, genome: Genome, *, tested: Array, checked: Array, others: Array) -> None:
        self._genome = genome
        passed = genome.passed
        self._flanks = genome.flanks.outside_block(tested)
        self._neighbours = genome.flanks.any_other(checked)
        needed = np.zeros(len(passed), bool)
        for variants in (tested, checked, others, *self._flanks.values(), *self._neighbours.values()):
            needed[variants] = True
        self._variants = np.flatnonzero(needed)
        self._one_group = np.zeros_like(passed.genotypes.sex)
        self._squares = sum_of_squares(passed.counts[self._variants])
        self._chunk = passed.genotypes.read(self._variants)
        self._region = Region(
            chunk=self._chunk,
            fitted_on=np.ones(passed.n_samples, bool),
            visible=self._chunk,
            means=passed.means[self._variants],
            loadings=genome.projections.loadings[self._variants],
            basis=genome.design.arranged,
            sketch=genome.sketcher(self._chunk),
            variants=self._variants,
        )

    def calls(self, variants: Array) -> Array:
        return self._chunk.calls(self._variants.searchsorted(variants))

    def on_samples(self, train: Array) -> Region:
        """The region as the paper's recipe fits it, blind to the test samples' genotypes too."""
        basis = self._genome.design.basis
        basis = whitened(basis, basis[:, train] @ basis[:, train].T)
        visible = self._chunk.hiding(~train)
        means = mean_dosage(visible.counts(train))
        return replace(
            self._region,
            fitted_on=train,
            visible=visible,
            means=means,
            loadings=visible.centred_sums(Columns(basis.T), means).astype(np.float32),
            basis=arrange(basis),
            sketch=self._genome.sketcher(visible),
        )

    def conditional(self, variant: int, region: Region | None = None) -> tuple[GenotypeConditional, float]:
        """The variant's conditional, and the share of its variance that flanks and covariates predict."""
        region = region or self._region
        genotypes = self._genome.passed.genotypes
        row = int(self._variants.searchsorted(variant))
        prediction = region.predict(row, self._variants.searchsorted(self._flanks[variant]))
        conditional = GenotypeConditional.fit(
            calls=self._chunk.calls(row),
            index=region.index(row, prediction),
            groups=genotypes.sex if genotypes.male_haploid[variant] else self._one_group,
            fitted_on=region.fitted_on,
            mean=self._genome.passed.means[variant],
        )
        by_covariates = region.loadings[row] @ region.loadings[row] / self._squares[row]
        return conditional, float(min(by_covariates + (1 - by_covariates) * prediction.r2, 1))

    def predict_from_all(self, variant: int) -> Prediction:
        """From neighbours inside the block too, which are named as passed variants."""
        row = int(self._variants.searchsorted(variant))
        candidates = self._variants.searchsorted(self._neighbours[variant])
        prediction = self._region.predict(row, candidates, _CHECKING_NEIGHBOURS)
        return prediction._replace(neighbours=self._variants[prediction.neighbours])
