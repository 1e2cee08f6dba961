"""A trait's models, rearranged so that a variant can be tested in many splits at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array, Columnar, within
from contra_cli.gwas.cohort.design import Projections
from contra_cli.gwas.cohort.families import Families
from contra_cli.gwas.cohort.relationship import Moments
from contra_cli.gwas.cohort.variant_qc import Passed
from contra_cli.gwas.conditionals.neighbourhoods import Neighbourhoods
from contra_cli.gwas.hypotheses.loci import Loci
from contra_cli.gwas.phenotype import Phenotype
from contra_cli.gwas.testing.relatedness import Relatedness, predicted_by_family
from contra_cli.gwas.testing.variant_model import VariantModel, effects_at, some_splits, take_out
from contra_cli.gwas.training.models import SplitModel
from contra_cli.inference.protocols import Conditional, Splits


@dataclass(frozen=True, eq=False)
class BySplit(Columnar):
    """A value for some variants of each split: in genome order, and then in that of the splits."""

    variant: Array
    split: Array
    value: Array

    @classmethod
    def of(cls, variants: list[Array], values: list[Array]) -> BySplit:
        splits = np.repeat(np.arange(len(variants)), list(map(len, variants)))
        table = cls(np.concatenate(variants), splits, np.concatenate(values))
        return table.where(np.argsort(table.variant, kind="stable"))

    def between(self, start: int, stop: int) -> BySplit:
        return self.where(within(self.variant, start, stop))


class HeldOutModels:
    def __init__(
        self,
        phenotype: Phenotype,
        batches: Sequence[list[SplitModel]],
        moments: Sequence[Moments],
        families: Families,
        passed: Passed,
        projections: Projections,
        loci: Loci,
    ) -> None:
        self._phenotype = phenotype
        self._families = families
        self._means = passed.means
        self._deviations = projections.deviations
        self._loci = loci
        self._moments = Moments.joined(moments)
        models = [model for batch in batches for model in batch]
        self._eta = np.stack([model.eta for model in models])
        self._penalties = np.array([model.penalty for model in models])
        self._resemblances = np.array([model.resemblance for model in models])
        self._effects = BySplit.of([model.variants for model in models], [model.effects for model in models])
        self.shares = BySplit.of([model.tested for model in models], [model.shares for model in models])
        held_out = np.stack([model.held_out for model in models])
        self.splits = Splits(
            train=np.arange(passed.n_samples, dtype=np.uint32),
            trains_on=phenotype.known & ~held_out,
            test=np.nonzero(held_out)[1].astype(np.uint32),
            edges=np.r_[0, held_out.sum(axis=1).cumsum()],
        )
        self._variances = np.mean((phenotype.scores - self._eta) ** 2, axis=1, where=self.splits.trains_on)

    def contrast(self, variant: int) -> Array:
        """The value of each call, summed over the splits' models."""
        return self._effects.between(variant, variant + 1).value.sum(axis=0)

    def block_mates(self, variants: Array) -> Array:
        """The models' variants in the blocks of these."""
        block_of = self._loci.block_of
        return self._effects.variant[np.isin(block_of[self._effects.variant], block_of[variants])]

    def relatedness(self, numbers: Array) -> Relatedness | None:
        moments = self._moments.where(numbers)
        return Relatedness(moments) if moments.need_correcting else None

    def model(
        self, variant: int, numbers: Array, conditional: Conditional, nearby: Neighbourhoods
    ) -> VariantModel:
        """Those splits' models with the whole block taken out but for the variant, which alone is redrawn."""
        every = self.splits
        rest, trains_on, test, edges = some_splits(
            self._eta, every.trains_on, every.test, every.edges, numbers
        )
        splits = Splits(every.train, trains_on, test, edges)
        block = self._loci.block_of[variant]
        terms = self._effects.between(self._loci.blocks.starts[block], self._loci.blocks.stops[block])
        places = np.full(len(self._eta), -1)
        places[numbers] = range(len(numbers))
        mates = np.array(sorted(set(terms.variant.tolist())), np.int64)
        rest_test, effects = take_out(
            eta=rest,
            test=test,
            edges=edges,
            places=places[terms.split],
            effects=terms.value,
            rows=mates.searchsorted(terms.variant),
            calls=nearby.calls(mates),
            dosages=nearby.dosages(mates),
            is_own=terms.variant == variant,
        )
        if self._resemblances[numbers].any():
            # Family effects use the variant's expected value, never the one that is redrawn.
            law = conditional.law(splits.test)
            expected = law.expect(effects_at(effects, law.values, splits))
            rest_test += self._family_effects(splits, numbers, rest_test + expected)
        return VariantModel(
            family=self._phenotype.family,
            y=self._phenotype.scores,
            splits=splits,
            rest=rest,
            rest_test=rest_test,
            effects=effects,
            mean=self._means[variant],
            penalties=self._penalties[numbers] * self._deviations[variant],
            residual_variances=self._variances[numbers],
        )

    def _family_effects(self, splits: Splits, numbers: Array, eta: Array) -> Array:
        labels = self._families.labels
        families = labels[splits.test] + splits.spread(len(labels) * np.arange(len(numbers)))
        mean, variance = self._phenotype.family.moments(eta)
        residuals = self._phenotype.scores[splits.test] - mean
        shift = predicted_by_family(residuals, families, splits.spread(self._resemblances[numbers]))
        return shift * splits.spread(np.diff(splits.edges) / splits.sums(variance).clip(1e-12))
