"""Where a signal's causal variant is: each variant's probability, and the credible sets."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from contra_cli.arrays import Array
from contra_cli.gwas.joint.effect import Effect
from contra_cli.gwas.joint.fit import JointFit
from contra_cli.gwas.joint.prior import SHRINKAGE, STRENGTHS, Prior

# Chosen:
_COVERAGE = 0.95
_MOST_MASS = 0.99  # of a signal, in its set
_LEAST_CHANCE = 2 / 3  # that a signal exists, for it to have a set
_TIED = 1 - 1e-4  # Variants in perfect LD differ by rounding, and enter a set together.
_LEAST_R2 = 0.05  # with the lead; a variant with less would be another signal
_VALUES_AT_ONCE = 2**24
_FEWEST_PAIRED, _MOST_PAIRED = 32, 512  # of an effect's own variants
# Tuned, on traits planted in the mice and in rice:
_NEIGHBOURS = 48  # each side of the lead
_BACKGROUND = 1.0  # times h: what small effects near a signal add to the variance of its variants' contrasts


@dataclass(frozen=True, eq=False)
class Whereabouts:
    variants: Array
    pips: Array  # They add up to the chance that the signal exists.


def locate(effect: Effect, correction: float, fit: JointFit) -> Whereabouts:
    """A variant that tags two causal ones can beat both, and the fit then never finds them.

    So each variant is weighed alone and with every second one nearby. A pair counts for the variant that
    is more like the lead.
    """
    residuals, passed = fit.residuals, fit.residuals.passed
    paired = _paired_variants(effect, fit)
    chunk, means = passed.genotypes.read(paired), passed.means[paired]
    gram = residuals.model.gram(chunk.centred(means))
    lengths = np.sqrt(gram.diagonal().clip(1e-24))
    ld = (gram / np.outer(lengths, lengths)).clip(-1, 1)
    paired_z = chunk.dot(effect.put_back(residuals), means) / lengths / np.sqrt(residuals.variance)
    scale = min(correction, 1)

    lead = paired.searchsorted(effect.lead)
    likeness = ld[lead] ** 2
    odds = weigh_pairs(scale * paired_z, ld, likeness, fit.classes[paired], fit.prior)
    # Those that there was no room to pair stand to the lead as they do in the fit.
    alone = ~np.isin(effect.variants, paired)
    fitted = fit.prior.log_odds(fit.prior.log_factors(scale * effect.z, fit.classes[effect.variants]))
    others = odds[lead] + fitted[alone] - fitted[effect.variants.searchsorted(effect.lead)]
    pips = special.softmax(np.r_[odds, others, 0])[:-1]
    pips[: len(paired)] *= likeness > _LEAST_R2
    flattened = pips ** (1 / (1 + _BACKGROUND * _background_share(fit)))
    pips = flattened * (pips.sum() / max(flattened.sum(), np.finfo(float).tiny))
    variants = np.r_[paired, effect.variants[alone]]
    order = np.argsort(variants)
    return Whereabouts(variants[order], pips[order])


def _background_share(fit: JointFit) -> float:
    """The random effect spreads small effects evenly over the genome, where truly they come in clumps."""
    model = fit.residuals.model
    return model.h if model.regression.spectrum.measured else 0.0


def _paired_variants(effect: Effect, fit: JointFit) -> Array:
    """The effect's best, with no tie split, and the lead's neighbours, whatever their z-scores."""
    most = np.clip(_VALUES_AT_ONCE // fit.residuals.passed.n_samples, _FEWEST_PAIRED, _MOST_PAIRED)
    sizes = np.abs(effect.z)
    least = np.sort(sizes)[-most] / _TIED if len(sizes) > most else -1
    return np.union1d(effect.variants[sizes > least], neighbours_of(effect.lead, fit.usable))


def neighbours_of(lead: int, usable: Array) -> Array:
    start = max(lead - _NEIGHBOURS, 0)
    return start + np.flatnonzero(usable[start : lead + _NEIGHBOURS + 1])


def weigh_pairs(z: Array, ld: Array, likeness: Array, classes: Array, prior: Prior) -> Array:
    """Each variant's log odds against no effect, alone or with a second variant of less likeness."""
    factors = prior.log_factors(z, classes) + np.log(prior.rates)[:, None]
    shrinkage = (SHRINKAGE @ special.softmax(factors, axis=0))[:, None]
    # Rows are the first variant, and columns the second given it.
    squares, variances = (z - shrinkage * ld * z[:, None]) ** 2, 1 - shrinkage * ld**2
    strengths = STRENGTHS[:, None, None]
    logs = squares / (variances + 1 / strengths) / 2
    tops = logs.max(axis=(0, 2))
    seconds = np.tensordot(prior.rates, np.exp(logs - tops[:, None]) / np.sqrt(1 + strengths * variances), 1)
    ahead = (1 + np.sign(likeness[:, None] - likeness) * ~np.isclose(likeness[:, None], likeness, 1e-4)) / 2
    np.fill_diagonal(ahead, 0)
    with np.errstate(divide="ignore"):
        in_pairs = tops + np.log((seconds * ahead) @ prior.weights[classes])
    return special.logsumexp(factors, axis=0) + np.logaddexp(0, in_pairs)


def smallest_set(shares: Array, mass: float) -> Array:
    """A mask of the likeliest variants that together reach the mass, or of none if all fall short."""
    ordered = np.sort(shares)[::-1]
    last = ordered.cumsum().searchsorted(mass)
    return shares >= _TIED * ordered[last] if last < len(shares) else np.zeros(len(shares), bool)


def choose_sets(signals: list[Whereabouts]) -> list[Array]:
    """A mask of each signal's variants. No variant is in two sets.

    Signals get sets from the surest down, for as long as 95% of the sets are expected to hold a causal
    variant. Doubt that a signal exists makes its set larger.
    """
    sets = [np.zeros(len(signal.variants), bool) for signal in signals]
    chances = np.array([signal.pips.sum() for signal in signals])
    peaks = np.array([signal.pips.max() for signal in signals])
    taken, slack = np.zeros(0, np.int64), 0.0
    for k in np.lexsort((-peaks, -chances.round(3))).tolist():
        if chances[k] < _LEAST_CHANCE:
            break
        pips = signals[k].pips * ~np.isin(signals[k].variants, taken)
        members = smallest_set(pips, min(_COVERAGE, _MOST_MASS * chances[k]))
        if members.any() and (left := slack + pips[members].sum() - _COVERAGE) >= 0:
            sets[k], slack, taken = members, left, np.r_[taken, signals[k].variants[members]]
    return sets
