"""One sparse effect: at one of a few variants, or at none (Wang et al. 2020)."""

import numpy as np
from scipy import special

from contra_cli.arrays import Array
from contra_cli.gwas.joint.prior import SHRINKAGE, STRENGTHS, Prior, frequency_classes
from contra_cli.gwas.joint.residuals import Residuals

# Chosen:
LIKELY = 0.5  # as a chance that an effect exists
_LEAST_CHANCE = 0.075  # Below it, an effect is dropped.
_NEGLIGIBLE_Z = 0.01  # of a variant's part in an effect
_LOG_ODDS_SD = 2.5  # A further prior for each allele, which keeps a fit finite where the classes separate.


class Effect:
    def __init__(self, lead: int, variants: Array) -> None:
        self.lead = lead
        self.variants = variants
        self.sizes = np.zeros(len(variants))  # posterior means, for each copy of the minor allele
        self.z = np.zeros(len(variants))  # with this effect put back into the residuals
        self.shares = np.zeros(len(variants))  # each variant's probability, if there is an effect
        self.factors = np.zeros(len(STRENGTHS))  # logarithms of sums over the variants
        self.chance = 0.0
        self.movement = np.inf  # at its last update, as a z-score
        self._spent = 0.0

    @property
    def lead_z(self) -> float:
        return float(self.z[self.shares.argmax()])

    @property
    def is_likely(self) -> bool:
        return self.chance > LIKELY

    @property
    def is_dropped(self) -> bool:
        return self.chance < _LEAST_CHANCE

    def update(self, residuals: Residuals, prior: Prior) -> None:
        """Refit it to what the others leave."""
        chunk = residuals.read(self.variants)
        old, old_taken = residuals.predict(chunk, self.variants, self.sizes)
        left, variance = residuals.left(self._spent), residuals.variance
        information = residuals.information(self.variants)
        means = residuals.passed.means[self.variants]
        scores = chunk.dot(residuals.values + left * old_taken, means)
        self.z = scores / np.sqrt(information * variance)
        posterior = self._weigh(prior, frequency_classes(means))

        expected = SHRINKAGE @ posterior * self.z
        expected[np.abs(expected) < _NEGLIGIBLE_Z] = 0
        ridge = variance / _LOG_ODDS_SD**2 if residuals.model.regression.family.binary else 0
        self.sizes = expected * np.sqrt(variance / information) / (left + ridge / information)
        new, taken = residuals.predict(chunk, self.variants, self.sizes)
        residuals.subtract(new - old, taken - old_taken)
        self.movement = float(np.sqrt(abs((new - old).dot(taken - old_taken)) / variance))

        # Its posterior variance. The subtraction is too rough for a strong effect, hence the bounds.
        squares = (SHRINKAGE @ posterior + SHRINKAGE**2 @ posterior * self.z**2).sum()
        most = self.chance * (2 + (1 - self.chance) * self.shares @ self.z**2)
        spent = float(min(max(squares - left**2 * new.dot(taken) / variance, 0), most))
        residuals.spent += spent - self._spent
        self._spent = spent

    def _weigh(self, prior: Prior, classes: Array) -> Array:
        """(strengths, variants): the posterior, which is all 0 if the effect is dropped."""
        logs = prior.log_factors(self.z, classes)
        top = logs.max()
        factors = np.exp(logs - top)
        self.factors = top + np.log(factors.sum(axis=1) + np.finfo(float).tiny)
        posterior = factors * prior.rates[:, None]
        self.chance = float(special.expit(top + np.log(posterior.sum())))
        posterior /= posterior.sum()
        self.shares = posterior.sum(axis=0)
        self.lead = int(self.variants[self.shares.argmax()])
        return posterior * (0 if self.is_dropped else self.chance)

    def move(self, variants: Array, residuals: Residuals) -> None:
        """Give it other variants. What it had at those that it loses returns to the residuals."""
        stays = np.isin(self.variants, variants)
        if (lost := self.sizes * ~stays).any():
            chunk = residuals.read(self.variants)
            residuals.subtract(*residuals.predict(chunk, self.variants, -lost))
        sizes = np.zeros(len(variants))
        sizes[variants.searchsorted(self.variants[stays])] = self.sizes[stays]
        self.variants, self.sizes = variants, sizes
        if not len(variants):
            residuals.spent -= self._spent
            self.chance = self._spent = 0.0

    def predict(self, residuals: Residuals) -> tuple[Array, Array]:
        return residuals.predict(residuals.read(self.variants), self.variants, self.sizes)

    def put_back(self, residuals: Residuals) -> Array:
        """The residuals as they would be without it."""
        return residuals.values + residuals.left(self._spent) * self.predict(residuals)[1]
