"""Where an effect's z-score is not normal under the null: the factor that makes it so."""

import numpy as np
from scipy import special

from contra_cli.arrays import Array
from contra_cli.gwas.glm import fit_glm
from contra_cli.gwas.joint.effect import Effect
from contra_cli.gwas.joint.residuals import Residuals
from contra_cli.inference.tails import SMALLEST_P, lower_tail

# Chosen:
_TOLERATED_ERROR = 0.05  # relative, of a normal p-value
_BINS = 32  # of the errors


def skew_correction(effect: Effect, residuals: Residuals) -> float:
    passed = residuals.passed
    x = passed.genotypes.read(np.array([effect.lead])).centred(passed.means[[effect.lead]])[0]
    # The variance is estimated with the effect fitted, which gives Student's tails.
    explained = max(effect.lead_z**2, 1) / residuals.model.freedom
    to_normal = float(np.sqrt(np.log1p(explained) / explained))
    if residuals.model.regression.family.binary:
        return to_normal * _to_likelihood_ratio(x, effect, residuals)
    known = residuals.model.regression.known
    return to_normal * to_saddlepoint(x[known], residuals.errors()[known], effect.lead_z)


def _to_likelihood_ratio(x: Array, effect: Effect, residuals: Residuals) -> float:
    """A quadratic overstates few carriers or cases, and understates a variant that separates the classes."""
    model = residuals.model
    family, y, known = model.regression.family, model.regression.y, model.regression.known
    x, own = model.less_covariates(x), model.less_covariates(effect.predict(residuals)[0])
    quadratic = (x @ (known * (y - model.mean) + model.weights * own)) ** 2 / (x**2 @ model.weights)
    rest, included = model.eta - own, known.astype(float)
    start = np.array([x @ own / (x @ x)])
    slope = fit_glm(family, x[None], y, included, start, offset=rest, may_diverge=True)[0]
    ratio = 2 * (family.loss(rest, y, included) - family.loss(rest + slope * x, y, included))
    return float(np.sqrt(max(ratio, 0) / max(quadratic, 1)))


def to_saddlepoint(x: Array, errors: Array, z: float) -> float:
    """By the score's tail were the errors dealt out at random. It never raises a z-score.

    Normal scores leave ties as they are, and a few samples may hold all that the other effects leave.
    """
    n, size = len(x), abs(z) / np.sqrt(1 + z**2 / len(x))  # as it is before its own fit shrinks the variance
    x, errors = ((own - own.mean()) / max(own.std(), 1e-12) for own in (np.sign(z) * x, errors.astype(float)))
    skew = (x**2 @ x) * (errors**2 @ errors) / n**2.5
    kurtosis = (x**2 @ x**2) * (errors**2 @ errors**2 / n - 3) / n**2
    if not errors.any() or skew * size**3 / 6 + max(kurtosis, 0) * size**4 / 24 < _TOLERATED_ERROR:
        return 1.0
    bins = np.unique(np.rint(errors * _BINS / np.ptp(errors)), return_inverse=True)[1]
    counts = np.bincount(bins)
    chances = np.repeat(counts[:, None] / n, n, axis=1)
    p = lower_tail(-np.outer(np.bincount(bins, errors) / counts, x), chances, -size * np.sqrt(n))
    return float(np.clip(-special.ndtri(p) / size, 0, 1)) if p > SMALLEST_P else 1.0
