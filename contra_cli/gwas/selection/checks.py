"""Whether a variant's neighbours bear out its signal, as they do a real one and not a calling error."""

from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array, Columnar, within
from contra_cli.genotypes.calls import ONE, TWO, ZERO
from contra_cli.gwas.conditionals.neighbourhoods import Neighbourhoods
from contra_cli.gwas.conditionals.region import Prediction, Region
from contra_cli.gwas.joint.marginal import Marginals
from contra_cli.gwas.joint.scan import Scan
from contra_cli.gwas.testing.held_out import HeldOutModels

# Chosen:
_LEAST_CHECKED_Z = 3.0  # for a variant that is not tested
_LEAST_TELLING_R2 = 0.25
_LEAST_BEND = 1e-3  # of a contrast's range; less is rounding error
_ERROR_SHARE = 0.8  # of the variance of a z-score that is part error and part noise
_LEAST_NOISE = 0.02  # the variance of a prediction's z-score, given the variant's


@dataclass(frozen=True, eq=False)
class Checks(Columnar):
    variant: Array
    z: Array  # of the contrast that was checked
    log_odds: Array  # of a calling error
    confirmed: Array  # by its neighbours, if only by one

    @classmethod
    def of(cls, variants: Array, findings: list[tuple[float, float, bool]]) -> Checks:
        z, log_odds, confirmed = np.array(findings, float).reshape(-1, 3).T
        return cls(variants, z, log_odds, confirmed > 0)


def _log_odds(z: float, r2: float, carried: float) -> float:
    """Of an error against a real signal, where the neighbours' prediction has `carried` times its z-score.

    An error leaves that at noise, while a real signal carries over in proportion to the correlation.
    """
    return float(z**2 * np.sqrt(r2) * (np.sqrt(r2) / 2 - carried)) if r2 >= _LEAST_TELLING_R2 else 0.0


def _log_odds_of_lucky_error(z: float, r2: float, carried: float) -> float:
    """Of an error that noise lifted into view. The neighbours share that noise, so half confirm it."""
    expected = np.sqrt(r2) * abs(z)
    shortfall = max(expected - carried * abs(z), 0)
    if_real = max(1 - r2, _LEAST_NOISE)
    if_error = if_real + r2 * _ERROR_SHARE
    misfit = shortfall**2 / if_real - (shortfall - _ERROR_SHARE * expected) ** 2 / if_error
    return float(misfit + np.log(if_real / if_error)) / 2


def _weigh(z: float, r2: float, carried: float, doubt: float = -np.inf) -> tuple[float, float, bool]:
    """Doubts can take a confirmation's weight away, but are no evidence of an error."""
    if (odds := _log_odds(z, r2, carried)) >= 0:
        return z, odds, False
    return z, max(odds, min(max(doubt, _log_odds_of_lucky_error(z, r2, carried)), 0)), True


def check_dosage(variant: int, z: float, prediction: Prediction, scores: Array) -> tuple[float, float, bool]:
    """`scores` is indexed as the variant and its neighbours are.

    Two miscalled variants can vouch for each other, so a confirmation counts only as far as it survives
    the loss of its main witness.
    """
    if not scores[variant]:
        return z, 0.0, False

    def testimony(fit: Prediction) -> tuple[float, float]:
        carried = fit.weights @ scores[fit.neighbours] / scores[variant]
        return fit.r2, carried * np.sqrt(abs(fit.gram[-1, -1]) / fit.variance)

    if (odds := _log_odds(z, *testimony(prediction))) >= 0:
        return z, odds, False
    witness = int((prediction.weights * scores[prediction.neighbours] / scores[variant]).argmax())
    return _weigh(z, *testimony(prediction), doubt=_log_odds(z, *testimony(prediction.without(witness))))


def contrast_columns(variant: int, levels: Array, nearby: Neighbourhoods, region: Region) -> Array:
    """Each sample's level, and what the neighbours predict of it."""
    conditional = nearby.conditional_on_all(variant, region)
    return np.array([levels[conditional.calls], (levels @ conditional.table)[conditional.bins]])


def check_contrast(z: float, predicted_z: float, r: float) -> tuple[float, float, bool]:
    return _weigh(z, max(r, 0) ** 2, predicted_z / z)


class Checker:
    """Checks each variant that CONTRA tests, and each signal that shows a sign of error."""

    def __init__(self, scan: Scan, marginals: Marginals, unbalanced: Array, models: HeldOutModels) -> None:
        wanted = (marginals.lopsided | unbalanced) & (np.abs(marginals.z) > _LEAST_CHECKED_Z)
        wanted[models.shares.variant] = True
        self._variants = np.flatnonzero(wanted & ~np.isnan(marginals.z))
        self._scan = scan
        self._models = models
        self._scores = marginals.score
        self._z = marginals.z
        self._lopsided = marginals.lopsided

    def variants(self, span: slice) -> Array:
        return self._variants[within(self._variants, span.start, span.stop)]

    def check(self, span: slice, nearby: Neighbourhoods, region: Region) -> Checks:
        variants = self.variants(span)
        return Checks.of(variants, [self._check(variant, nearby, region) for variant in variants.tolist()])

    def _check(self, variant: int, nearby: Neighbourhoods, region: Region) -> tuple[float, float, bool]:
        z = self._z[variant]
        levels = self._models.contrast(variant)
        is_bent = abs(levels[TWO] - 2 * levels[ONE] + levels[ZERO]) > _LEAST_BEND * np.ptp(levels)
        if is_bent and not self._lopsided[variant]:  # A conditional shares the variant's missing calls.
            # Miscalled heterozygotes look like dominance, and may leave no trace in the dosage.
            (own, predicted), r = self._scan.contrasts(contrast_columns(variant, levels, nearby, region))
            if abs(own) > abs(z):
                return check_contrast(own, predicted, r)
        return check_dosage(variant, z, nearby.predict_from_all(variant, region), self._scores)
