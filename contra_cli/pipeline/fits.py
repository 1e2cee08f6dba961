"""A trait's stored models, rearranged so that a variant can be tested in many splits at once."""

import numpy as np

from contra_cli.arrays import Array, within
from contra_cli.inference.protocols import Conditional, Splits
from contra_cli.models.genotype.relatives import Relatedness, predicted_by_family
from contra_cli.models.genotype.response import VariantModel, some_splits, take_out
from contra_cli.outputs.store import Result
from contra_cli.pipeline import covariates, loci, qc, relatives, sparse_models, training, traits
from contra_cli.pipeline.neighbourhoods import Neighbourhoods
from contra_cli.pipeline.stage import Study, take


class Fits:
    def __init__(self, study: Study, trait: int) -> None:
        self._study, self.response = study, traits.response(study, trait)
        fits = training.load_splits(study, sparse_models.models, trait)
        self._eta, held_out, self._penalties, self._resemblances, self._moments = (
            np.stack([fit[name] for fit in fits])
            for name in ("eta", "test", "penalty", "resemblance", "relatedness")
        )
        tests = np.nonzero(held_out)[1].astype(np.uint32)
        everyone = np.arange(held_out.shape[1], dtype=np.uint32)
        trains_on = self.response.known & ~held_out
        self.splits = Splits(everyone, trains_on, tests, np.r_[0, held_out.sum(axis=1).cumsum()])
        self._variances = np.mean((self.response.scores - self._eta) ** 2, axis=1, where=trains_on)
        # Both tables are in genome order, and a variant's rows in the order of the splits.
        self._features = _by_variant(fits, "variant", "effects")
        self.tests = _by_variant(fits, "tested", "weights")

    def block_mates(self, variants: Array) -> Array:
        """The models' variants in the blocks of these."""
        used, block_of = self._features["variant"], loci.loci(self._study).block_of
        return used[np.isin(block_of[used], block_of[variants])]

    def relatedness(self, numbers: Array) -> Relatedness | None:
        families = relatives.families(self._study)
        return Relatedness(*self._moments[numbers].T) if len(families.pairs) or families.pedigreed else None

    def model(
        self, variant: int, numbers: Array, conditional: Conditional, nearby: Neighbourhoods
    ) -> VariantModel:
        """The splits' models with the whole block taken out but for the variant, which alone is redrawn."""
        study, response, every, table = self._study, self.response, self.splits, self._features
        rest, trains_on, test, edges = some_splits(
            self._eta, every.trains_on, every.test, every.edges, numbers
        )
        splits, hypotheses = Splits(every.train, trains_on, test, edges), loci.loci(study)
        block, places = hypotheses.block_of[variant], np.full(len(self._eta), -1)
        places[numbers] = range(len(numbers))
        features = take(table, within(table["variant"], hypotheses.starts[block], hypotheses.stops[block]))
        where, rows = places[features["split"]], nearby.rows(features["variant"])
        rest_test, effects = take_out(
            rest, test, edges, where, features["effects"], rows, nearby.calls, nearby.rows(variant)
        )
        if self._resemblances[numbers].any():
            # Family effects use the variant's expected value, never the one that is redrawn.
            expected = conditional.law(splits.test).expect(splits.spread(effects.T))
            rest_test += self._family_effects(splits, numbers, rest_test + expected)
        mean, variances = qc.passed(study).means[variant], self._variances[numbers]
        penalties = self._penalties[numbers] * covariates.deviations(study)[variant]
        return VariantModel(
            response.family, response.scores, splits, rest, rest_test, effects, mean, penalties, variances
        )

    def _family_effects(self, splits: Splits, numbers: Array, eta: Array) -> Array:
        labels, (mean, variance) = relatives.families(self._study).labels, self.response.family.moments(eta)
        families = labels[splits.test] + splits.spread(len(labels) * np.arange(len(numbers)))
        residuals = self.response.scores[splits.test] - mean
        shift = predicted_by_family(residuals, families, splits.spread(self._resemblances[numbers]))
        return shift * splits.spread(np.diff(splits.edges) / splits.sums(variance).clip(1e-12))


def _by_variant(fits: list[Result], variants: str, values: str) -> Result:
    table = {
        "variant": np.concatenate([fit[variants] for fit in fits]),
        "split": np.repeat(np.arange(len(fits)), [len(fit[variants]) for fit in fits]),
        values: np.concatenate([fit[values] for fit in fits]),
    }
    return take(table, np.argsort(table["variant"], kind="stable"))
