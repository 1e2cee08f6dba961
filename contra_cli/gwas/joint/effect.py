"""One sparse effect: at one of a few variants, or at none (Wang et al. 2020)."""

import numpy as np
from scipy import special

from contra_cli.arrays import Array
from contra_cli.gwas.glm import fit_glm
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
    def is_likely(self) -> bool:
        return self.chance > LIKELY

    @property
    def is_dropped(self) -> bool:
        return self.chance < _LEAST_CHANCE

    def update(self, residuals: Residuals, prior: Prior) -> None:
        """Refit it to what the others leave."""
        chunk = residuals.passed.genotypes.read(self.variants)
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
            chunk = residuals.passed.genotypes.read(self.variants)
            residuals.subtract(*residuals.predict(chunk, self.variants, -lost))
        sizes = np.zeros(len(variants))
        sizes[variants.searchsorted(self.variants[stays])] = self.sizes[stays]
        self.variants, self.sizes = variants, sizes
        if not len(variants):
            residuals.spent -= self._spent
            self.chance = self._spent = 0.0

    def put_back(self, residuals: Residuals) -> Array:
        """The residuals as they would be without it."""
        chunk = residuals.passed.genotypes.read(self.variants)
        taken = residuals.predict(chunk, self.variants, self.sizes)[1]
        return residuals.values + residuals.left(self._spent) * taken

    def skew_correction(self, residuals: Residuals) -> float:
        """The factor that takes a binary trait's z-scores to the root of the lead's likelihood ratio.

        They come from a quadratic, which overstates a variant with few carriers or cases, and understates
        one that nearly separates the classes.
        """
        model, passed = residuals.model, residuals.passed
        family, y, known = model.regression.family, model.regression.y, model.regression.known
        if not family.binary:
            return 1.0
        chunk, lead = passed.genotypes.read(self.variants), np.array([self.shares.argmax()])
        x = model.less_covariates(chunk.take(lead).centred(passed.means[self.variants[lead]])[0])
        own = model.less_covariates(residuals.predict(chunk, self.variants, self.sizes)[0])
        quadratic = (x @ (known * (y - model.mean) + model.weights * own)) ** 2 / (x**2 @ model.weights)
        rest, included = model.eta - own, known.astype(float)
        start = np.array([x @ own / (x @ x)])
        slope = fit_glm(family, x[None], y, included, start, offset=rest, may_diverge=True)[0]
        ratio = 2 * (family.loss(rest, y, included) - family.loss(rest + slope * x, y, included))
        return float(np.sqrt(max(ratio, 0) / max(quadratic, 1)))
