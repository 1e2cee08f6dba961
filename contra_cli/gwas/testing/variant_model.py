"""Fitted sparse models as the randomization test sees them, for one variant in some splits."""

from dataclasses import dataclass, replace

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genotypes.calls import MISSING, centred_levels, level_at, level_of
from contra_cli.gwas.glm import Family, loss_at, mean_at, variance_at
from contra_cli.inference.protocols import Splits
from contra_cli.inference.shrinkage import soft_threshold
from contra_cli.jit import kernel


@kernel
def some_splits(eta: Array, trains_on: Array, test: Array, edges: Array, numbers: Array) -> tuple[Array, ...]:
    """Copies of the first four, for these splits only."""
    shape, own_edges = (len(numbers), eta.shape[1]), np.zeros(len(numbers) + 1, np.int64)
    for k, split in enumerate(numbers):
        own_edges[k + 1] = own_edges[k] + edges[split + 1] - edges[split]
    own_eta, own_train = np.empty(shape, np.float32), np.empty(shape, np.bool_)
    own_test = np.empty(own_edges[-1], np.uint32)
    for k, split in enumerate(numbers):
        for i in range(shape[1]):
            own_eta[k, i], own_train[k, i] = eta[split, i], trains_on[split, i]
        target = own_test[own_edges[k] :]
        for i, sample in enumerate(test[edges[split] : edges[split + 1]]):
            target[i] = sample
    return own_eta, own_train, own_test, own_edges


@kernel
def take_out(
    eta: Array,
    test: Array,
    edges: Array,
    places: Array,
    effects: Array,
    rows: Array,
    calls: Array,
    dosages: Array | None,
    is_own: Array,
) -> tuple[Array, Array]:
    """Subtract terms from `eta`. Returns what is left for the test samples, and the own terms' effects.

    A term has a place among the splits, or -1, an effect for each call, and a row of the genotypes.
    """
    own_effects, of_test = np.zeros((len(eta), 4)), np.empty(len(test), np.float32)
    for k, place in enumerate(places):
        if place >= 0:
            row = calls[rows[k]]
            levels = (effects[k, 0], effects[k, 1], effects[k, 2], effects[k, 3])
            if dosages is None:
                for i in range(eta.shape[1]):
                    eta[place, i] -= level_of(row[i], levels)
            else:
                for i, dosage in enumerate(dosages[rows[k]]):
                    eta[place, i] -= level_at(dosage, levels)
            if is_own[k]:
                for call in range(4):
                    own_effects[place, call] += effects[k, call]
    for place in range(len(eta)):
        target = of_test[edges[place] :]
        for i, sample in enumerate(test[edges[place] : edges[place + 1]]):
            target[i] = eta[place, sample]
    return of_test, own_effects


def effects_at(effects: Array, values: Array, splits: Splits) -> Array:
    """(4, test samples): each split's effects at a law's values."""
    return splits.spread(effects.T) if values.shape[1] == 1 else _between_calls(effects, values, splits.edges)


@kernel
def _between_calls(effects: Array, values: Array, edges: Array) -> Array:
    found = np.empty(values.shape)
    for split in range(len(effects)):
        levels = (effects[split, 0], effects[split, 1], effects[split, 2], effects[split, 3])
        for call in range(4):
            out = found[call, edges[split] : edges[split + 1]]
            for i, dosage in enumerate(values[call, edges[split] : edges[split + 1]]):
                out[i] = levels[MISSING] if call == MISSING else level_at(dosage, levels)
    return found


@dataclass(frozen=True)
class VariantModel:
    """The predictor is `rest`, which uses nothing of the variant's block, plus the effect of its call.

    `splits.train` is every sample. A genotype's law always lists the four calls in order, so
    `values` matter only where they are each sample's own dosages.
    """

    family: Family
    y: Array
    splits: Splits
    rest: Array  # (splits, samples)
    rest_test: Array
    effects: Array  # (splits, 4)
    mean: float  # of the variant
    penalties: Array  # on its coefficient, in each split
    residual_variances: Array  # in training

    def losses(self, feature: int, values: Array) -> Array:
        scales = np.ones(len(self.effects)) if self.family.binary else 1 / self.residual_variances
        test, edges = self.splits.test, self.splits.edges
        by_sample = effects_at(self.effects, values, self.splits) if values.shape[1] > 1 else None
        return _losses(
            self.family.binary, self.rest_test, self.effects, by_sample, self.y, test, edges, scales
        )

    def errors(self, feature: int, values: Array, rng: np.random.Generator) -> Array:
        splits, y = self.splits, self.y[self.splits.test]
        means = self.family.mean(self.rest_test + effects_at(self.effects, values, splits))
        if self.family.binary:
            return (rng.random(len(y)) < means) != y
        noise = splits.spread(np.sqrt(self.residual_variances)) * rng.standard_normal(len(y))
        return (means + noise - y) ** 2

    def residuals(self, feature: int) -> Array:
        return self.y[self.splits.test] - self.family.mean(self.rest_test)

    def training_residuals(self) -> Array:
        """(splits, samples), 0 outside training."""
        return (self.y - self.family.mean(self.rest)) * self.splits.trains_on

    def refit(self, feature: int, column: Array) -> VariantModel:
        """Refit the one coefficient, from the others as they stand: a redrawn column barely moves them."""
        trains_on = self.splits.trains_on
        slopes = _slopes(self.family.binary, self.rest, self.y, trains_on, column, self.mean, self.penalties)
        return replace(self, effects=slopes[:, None] * centred_levels(np.array(self.mean)))


@kernel
def _losses(
    binary: bool,
    rest: Array,
    effects: Array,
    by_sample: Array | None,
    y: Array,
    test: Array,
    edges: Array,
    scales: Array,
) -> Array:
    losses = np.empty((4, len(test)))
    for split in range(len(effects)):
        start, stop = edges[split], edges[split + 1]
        own_rest = rest[start:stop]
        own_y = np.empty(stop - start)
        first = losses[0, start:stop]
        for i, sample in enumerate(test[start:stop]):
            own_y[i] = y[sample]
        for call in range(4):
            row = losses[call, start:stop]
            effect = effects[split, call]
            scale = scales[split]
            if by_sample is not None and (not call or effects[split].any()):
                for i, own in enumerate(by_sample[call, start:stop]):
                    row[i] = scale * loss_at(binary, own_rest[i] + own, own_y[i])
            elif call and effect == effects[split, 0]:  # as in most twins, which ignore the variant
                for i in range(len(row)):
                    row[i] = first[i]
            else:
                for i in range(len(row)):
                    row[i] = scale * loss_at(binary, own_rest[i] + effect, own_y[i])
    return losses


@kernel
def _slopes(
    binary: bool, rest: Array, y: Array, trains_on: Array, column: Array, centre: float, penalties: Array
) -> Array:
    slopes = np.empty(len(rest))
    for split in range(len(rest)):
        gradient = curvature = 0.0
        for i in range(len(y)):
            x = (column[i] - centre) * trains_on[split, i]
            mean = mean_at(binary, rest[split, i])
            gradient += x * (y[i] - mean)
            curvature += x * x * variance_at(binary, mean)
        slopes[split] = soft_threshold(gradient, penalties[split]) / max(curvature, 1e-12)
    return slopes
