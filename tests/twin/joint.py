"""The joint test. Every variant is scored in every sweep, and the null is drawn from every block."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

from twin import mixed, pcs, qc
from twin.regression import Trait

STRENGTHS = np.array([4, 12, 36, 200, 5000])[:, None]
SHRINKAGE = STRENGTHS / (1 + STRENGTHS)


def log_factors(z, weights):
    return stats.norm.logpdf(z, scale=np.sqrt(1 + STRENGTHS)) - stats.norm.logpdf(z) + np.log(weights)


def log_odds(z, weights, rates):
    return special.logsumexp(log_factors(z, weights), b=rates[:, None])


def frequency_weights(cohort, sound, leads):
    """Each variant's, from how many likely effects lie in its class of frequency."""
    classes = np.digitize(qc.minor_frequency(cohort.calls), [0.05, 0.15], right=True)
    effects = np.array([max((classes[leads] == own).sum() - 1, 0) for own in range(3)])
    shares = np.array([max((classes[sound] == own).sum(), 1) for own in range(3)]) / sound.sum()
    return ((effects + 10 * shares) / (effects.sum() + 10) / shares)[classes]


@dataclass(eq=False)
class Effect:
    lead: int
    predictor: np.ndarray
    spent: float = 0
    chance: float = 0
    variants: np.ndarray | None = None
    z: np.ndarray | None = None
    shares: np.ndarray | None = None


class Fit:
    def __init__(self, cohort, trait, sound):
        self.cohort = cohort
        self.sound = sound
        self.fitter = mixed.Fitter(cohort, trait)
        self.x = self.fitter.x
        self.y = trait.as_modelled().values[trait.known]
        self.effects = []
        self.inflation = 1
        for _ in range(6):
            self.refit()
            self.learn()
            self.add_effects()
            for _ in range(3):
                self.effects = [effect for effect in self.effects if self.update(effect)]

    def left(self, own=0):
        return 1 - (sum(effect.spent for effect in self.effects) - own) / self.model.freedom

    def refit(self):
        self.model = model = self.fitter.fit(self.y, sum((e.predictor for e in self.effects), 0 * self.y))
        self.information = model.information(self.x).clip(1e-9)
        self.residuals, self.dispersion = model.residuals.copy(), model.dispersion
        if self.fitter.binary:
            errors = self.y - special.expit(model.eta)
            self.dispersion *= max(errors @ errors / model.weights.sum(), self.left() ** 2)

    def learn(self):
        z = self.x @ self.residuals / np.sqrt(self.information * self.dispersion)
        squares = z**2
        squares[[effect.lead for effect in self.effects]] = np.inf
        seen = np.median(squares[self.cohort.markers]) / stats.chi2.median(1)
        self.inflation = max(seen + 0.5 * min(seen * 2.33 / np.sqrt(self.cohort.markers.sum()), seen - 1), 1)
        self.z = z / np.sqrt(self.inflation)
        taken = {self.cohort.blocks[effect.lead] for effect in self.effects}
        likely = [effect.lead for effect in self.effects if effect.chance > 0.5]
        self.weights = frequency_weights(self.cohort, self.sound, likely)
        free = [self.members(block) for block in set(self.cohort.blocks[self.sound]) - taken]
        sets = [(self.z[rows], rows) for rows in free] + [(e.z, e.variants) for e in self.effects]
        factors = np.array(
            [special.logsumexp(log_factors(z, self.weights[rows]), axis=1) for z, rows in sets]
        )
        self.rates = np.full(len(STRENGTHS), 1 / self.sound.sum())
        for _ in range(15):
            chances = special.softmax(np.c_[factors + np.log(self.rates), np.zeros(len(sets))], axis=1)
            self.rates = (chances[:, :-1].sum(axis=0) + 0.5) / self.sound.sum()

    def members(self, block):
        return np.flatnonzero(self.sound & (self.cohort.blocks == block))

    def add_effects(self):
        doubtful = [self.cohort.blocks[effect.lead] for effect in self.effects if effect.chance <= 0.5]
        blocks = [self.members(block) for block in np.setdiff1d(self.cohort.blocks[self.sound], doubtful)]
        wanted = [
            rows
            for rows in blocks
            if special.expit(log_odds(self.z[rows], self.weights[rows], self.rates)) > 0.15
        ]
        leads = sorted(
            (rows[np.abs(self.z[rows]).argmax()] for rows in wanted), key=lambda j: -abs(self.z[j])
        )
        self.effects += [Effect(lead, 0 * self.y) for lead in leads if abs(self.z[lead]) > 2.5]

    def update(self, effect):
        """Returns whether it stays."""
        cohort, projection, variance = self.cohort, self.model.projection, self.dispersion * self.inflation
        near = (cohort.blocks == cohort.blocks[effect.lead]) | (cohort.r2[effect.lead] > 0.2)
        effect.variants = rows = np.flatnonzero(near & self.sound)
        left, own, information = (
            self.left(effect.spent),
            projection @ effect.predictor,
            self.information[rows],
        )
        effect.z = z = self.x[rows] @ (self.residuals + left * own) / np.sqrt(information * variance)
        effect.chance = special.expit(log_odds(z, self.weights[rows], self.rates))
        posterior = special.softmax(log_factors(z, self.weights[rows]) + np.log(self.rates)[:, None])
        effect.shares = posterior.sum(axis=0)
        effect.lead = rows[effect.shares.argmax()]
        posterior *= effect.chance * (effect.chance > 0.075)
        ridge = self.fitter.binary * variance / 2.5**2
        sizes = (posterior * SHRINKAGE).sum(axis=0) * z * np.sqrt(variance / information)
        effect.predictor = sizes / (left + ridge / information) @ self.x[rows]
        self.residuals += own - projection @ effect.predictor
        squares = (posterior * (SHRINKAGE + SHRINKAGE**2 * z**2)).sum()
        most = effect.chance * (2 + (1 - effect.chance) * effect.shares @ z**2)
        effect.spent = np.clip(
            squares - left**2 * self.model.information(effect.predictor) / variance, 0, most
        )
        return effect.chance > 0.075

    def corrected_z(self, effect):
        """Scaled so that the lead's is the root of its likelihood ratio."""
        explained = effect.z[effect.shares.argmax()] ** 2 / self.model.freedom
        z = effect.z * np.sqrt(np.log1p(explained) / explained)
        if not self.fitter.binary:
            return z
        trait, eta, roots = Trait(self.y, binary=True), self.model.eta, np.sqrt(self.model.weights)
        basis = np.linalg.qr(self.fitter.design * roots[:, None])[0]
        x, own = pcs.adjusted(np.array([self.x[effect.lead], effect.predictor]) * roots, basis) / roots
        quadratic = (x @ (trait.residuals(eta) + roots**2 * own)) ** 2 / (x**2 @ roots**2)
        best = optimize.minimize_scalar(lambda slope: trait.losses(eta - own + slope * x).sum()).fun
        return z * np.sqrt(2 * (trait.losses(eta - own).sum() - best) / max(quadratic, 1))


def null_odds(cohort, by_frequency, rates, rng, draws=300):
    """Every block's log odds in many draws, half of them with an effect, and the weights that undo that."""
    odds, weights = [], []
    for block in np.unique(cohort.blocks):
        x = pcs.adjusted(cohort.centred[cohort.blocks == block], cohort.basis)
        ld = np.atleast_2d(np.corrcoef(x + 1e-6 * rng.normal(size=x.shape)))
        z = rng.multivariate_normal(np.zeros(len(ld)), ld, draws)
        z[::2] += ld[rng.integers(len(ld), size=draws // 2)] * rng.normal(0, 5, (draws // 2, 1))
        planted = stats.norm.logpdf(z, scale=np.sqrt(26)) - stats.norm.logpdf(z)
        weights.append(2 / (1 + np.exp(planted).mean(axis=1)))
        factors = log_factors(z.ravel(), np.tile(by_frequency[cohort.blocks == block], draws)).reshape(
            -1, *z.shape
        )
        odds.append(special.logsumexp(factors, axis=(0, 2), b=rates[:, None, None]))
    return np.concatenate(odds), np.concatenate(weights)


def analyse(cohort, trait, sound):
    """A row for each effect, by its lead among the passed variants."""
    fit = Fit(cohort, trait, sound)
    null, weights = null_odds(cohort, fit.weights, fit.rates, np.random.default_rng(0))
    rows = []
    for effect in fit.effects:
        z = fit.corrected_z(effect)
        in_block = cohort.blocks[effect.variants] == cohort.blocks[effect.lead]
        odds = log_odds(z[in_block], fit.weights[effect.variants[in_block]], fit.rates)
        rows.append(
            {
                "lead": effect.lead,
                "z": z[effect.shares.argmax()],
                "pip": effect.chance * effect.shares.max(),
                "p": np.mean(weights * (null >= odds)) / 0.98,
            }
        )
    return pd.DataFrame(rows).set_index("lead"), fit
