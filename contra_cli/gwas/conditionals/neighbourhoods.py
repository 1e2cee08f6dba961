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
        self._chunk = passed.genotypes.read(self._variants)
        self.everyone = Region(
            chunk=self._chunk,
            fitted_on=np.ones(passed.n_samples, bool),
            visible=self._chunk,
            means=passed.means[self._variants],
            loadings=genome.projections.loadings[self._variants],
            basis=genome.design.arranged,
            squares=sum_of_squares(passed.moments[self._variants]),
            sketch=genome.sketcher(self._chunk),
            variants=self._variants,
        )

    def calls(self, variants: Array) -> Array:
        return self._chunk.calls(self._variants.searchsorted(variants))

    def dosages(self, variants: Array) -> Array | None:
        return self._chunk.dosages(self._variants.searchsorted(variants))

    def on_samples(self, samples: Array) -> Region:
        """The region with its LD measured on the masked samples alone."""
        if samples.all():
            return self.everyone
        design = self._genome.design
        basis = whitened(design.basis, design.basis[:, samples] @ design.basis[:, samples].T)
        visible = self._chunk.of_samples(samples)
        counts = visible.moments()[0]
        means = mean_dosage(counts)
        return replace(
            self.everyone,
            fitted_on=samples,
            visible=visible,
            means=means,
            loadings=visible.centred_sums(Columns(basis.T[samples]), means).astype(np.float32),
            squares=sum_of_squares(counts),
            basis=arrange(basis),
            sketch=Sketcher(design.basis[1 : 1 + design.n_ancestry, samples].T)(visible),
        )

    def conditional(self, variant: int, region: Region) -> tuple[GenotypeConditional, float]:
        """The variant's conditional, and the share of its variance that flanks and covariates predict."""
        row = int(self._variants.searchsorted(variant))
        prediction = region.predict(row, self._variants.searchsorted(self._flanks[variant]))
        by_covariates = region.loadings[row] @ region.loadings[row] / max(region.squares[row], 1e-12)
        predicted = min(by_covariates + (1 - by_covariates) * prediction.r2, 1)
        return self._fit(variant, prediction, region), float(predicted)

    def _fit(self, variant: int, prediction: Prediction, region: Region) -> GenotypeConditional:
        genotypes = self._genome.passed.genotypes
        row = int(self._variants.searchsorted(variant))
        return GenotypeConditional.fit(
            calls=self._chunk.calls(row),
            index=region.index(row, prediction),
            groups=genotypes.sex if genotypes.male_haploid[variant] else self._one_group,
            fitted_on=region.fitted_on,
            mean=self._genome.passed.means[variant],
            dosages=self._chunk.dosages(np.array([row])),
        )

    def _predict_from_all(self, variant: int, region: Region) -> Prediction:
        candidates = self._variants.searchsorted(self._neighbours[variant])
        return region.predict(int(self._variants.searchsorted(variant)), candidates, _CHECKING_NEIGHBOURS)

    def predict_from_all(self, variant: int, region: Region) -> Prediction:
        """From neighbours inside the block too, which are named as passed variants."""
        prediction = self._predict_from_all(variant, region)
        return prediction._replace(neighbours=self._variants[prediction.neighbours])

    def conditional_on_all(self, variant: int, region: Region) -> GenotypeConditional:
        return self._fit(variant, self._predict_from_all(variant, region), region)
