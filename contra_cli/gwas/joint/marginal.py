"""The pass that describes every variant for each trait. It never chooses what is tested."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array, Columnar, spread_evenly
from contra_cli.genotypes.calls import called, mean_dosage, varies
from contra_cli.genotypes.chunk import Chunk, sums_of_each
from contra_cli.gwas.cohort.hardy_weinberg import controls_share_departure
from contra_cli.gwas.cohort.inflation import median_inflation
from contra_cli.gwas.cohort.relationship import Relationship
from contra_cli.gwas.cohort.variant_qc import Passed, allele_frequency
from contra_cli.gwas.joint.imputation import LEAST_SCORED_Z, score_doubt
from contra_cli.gwas.joint.missingness import differential_missingness
from contra_cli.gwas.joint.mixed import Regression
from contra_cli.gwas.joint.scan import Scan
from contra_cli.gwas.parts import Part
from contra_cli.gwas.phenotype import Phenotype
from contra_cli.observations import MALE

_MARKERS = 2048  # Chosen: for the inflation that the blocks of a large pedigree leave.


@dataclass(frozen=True, eq=False)
class Marginals(Columnar):
    """Of the minor allele, among the trait's samples. The first seven are the scan's `Effects`."""

    beta: Array
    se: Array
    p: Array
    z: Array
    score: Array
    information: Array
    recessive_z: Array
    frequency: Array
    called: Array
    varies: Array
    lopsided: Array  # Its missing calls depend on case status.
    doubt_z: Array  # of how surely it is imputed
    departs_in_controls: Array  # from Hardy-Weinberg proportions, nearly as far as in everyone


class TraitScan:
    def __init__(self, phenotype: Phenotype, regression: Regression, relationship: Relationship) -> None:
        self._phenotype = phenotype
        self.scan = Scan(regression, phenotype.values, relationship.passed)
        if not regression.spectrum.measured:
            self.scan.inflation = relationship.unlisted_inflation(self.scan.residuals)
        elif not regression.spectrum.is_whole:
            chunk = relationship.passed.genotypes.read(spread_evenly(relationship.markers.rows, _MARKERS))
            counts = chunk.counts(phenotype.known)
            z = self.scan.effects(chunk, counts, mean_dosage(chunk.moments(phenotype.known, counts)[0])).z
            self.scan.inflation = max(median_inflation(z), 1)

    def describe(self, chunk: Chunk, sums: tuple[Array, Array], passed: Passed, span: slice) -> Marginals:
        phenotype = self._phenotype
        counts, moments = passed.counts[span], passed.moments[span]
        if not phenotype.known.all():
            counts = chunk.counts(phenotype.known)
            moments = chunk.moments(phenotype.known, counts)[0]
        males = phenotype.known & (passed.genotypes.sex == MALE)
        lopsided = np.zeros(len(chunk), bool)
        departs_in_controls = np.ones(len(chunk), bool)
        if phenotype.family.binary:
            of_cases = chunk.counts(phenotype.values == 1)
            lopsided = differential_missingness(of_cases, counts)
            departs_in_controls = controls_share_departure(counts - of_cases, counts)
        effects = self.scan.effects(chunk, counts, mean_dosage(moments), sums)
        return Marginals(
            beta=effects.beta,
            se=effects.se,
            p=effects.p,
            z=effects.z,
            score=effects.score,
            information=effects.information,
            recessive_z=effects.recessive_z,
            frequency=allele_frequency(lambda: chunk, moments, males, passed.genotypes.male_haploid[span]),
            called=called(counts).astype(np.int32),
            varies=varies(counts),
            lopsided=lopsided,
            doubt_z=score_doubt(
                chunk, np.abs(effects.z) > LEAST_SCORED_Z, self.scan.residuals, phenotype.known
            ),
            departs_in_controls=departs_in_controls,
        )


def scan_variants(part: Part, traits: Sequence[TraitScan], passed: Passed) -> list[Marginals]:
    span = part.of(len(passed))
    chunk = passed.genotypes.read(span)
    sums = sums_of_each(chunk, [trait.scan.columns for trait in traits])
    return [trait.describe(chunk, own, passed, span) for trait, own in zip(traits, sums, strict=True)]
