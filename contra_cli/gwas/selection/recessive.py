"""Recessive effects on what the joint model leaves. With few homozygotes, they have little additive trace.

They have a small share of the joint test's budget, divided evenly among the variants.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from contra_cli.arrays import Array, first_in_each
from contra_cli.genotypes.calls import MISSING, TWO, called
from contra_cli.gwas.conditionals.neighbourhoods import Genome, Neighbourhoods
from contra_cli.gwas.hypotheses.loci import Loci
from contra_cli.gwas.joint.credible import Whereabouts, neighbours_of
from contra_cli.gwas.joint.fit import JointFit
from contra_cli.gwas.joint.marginal import Marginals
from contra_cli.gwas.joint.residuals import Residuals
from contra_cli.gwas.joint.scan import saddlepoint_tails
from contra_cli.gwas.joint.signals import RECESSIVE_SHARE, Signal
from contra_cli.gwas.joint.skew import to_saddlepoint
from contra_cli.gwas.selection.checks import Checks, check_contrast, contrast_columns
from contra_cli.gwas.selection.guards import Verdict
from contra_cli.inference.tails import SMALLEST_P
from contra_cli.status import Status

# Chosen:
_LEAST_HOMOZYGOTES = 10
_LEAST_Z = 3.5
_LEAST_GAIN = 4  # in chi-squared, over the additive score
_LEAST_R2 = 0.2
_LARGEST_P = 0.1  # as a block's
_LEAST_INFORMATION = 1e-9


def _levels(counts: Array) -> Array:
    """Of each call: centred, and 0 if it is missing."""
    return ((np.arange(4) == TWO) - (counts[..., TWO] / called(counts))[..., None]) * (
        np.arange(4) != MISSING
    )


@dataclass(frozen=True, eq=False)
class _Contrast:
    """A variant's minor homozygotes against its other calls."""

    levels: Array
    column: Array
    taken: Array  # from the residuals, for a slope of 1
    information: float
    slope: float
    z: float

    @classmethod
    def of(cls, variant: int, residuals: Residuals) -> _Contrast:
        levels = _levels(residuals.passed.counts[variant])
        column = levels[residuals.passed.genotypes.read(np.array([variant])).calls(0)]
        taken = residuals.model.residuals_of(column)
        information = max(float(column @ taken), _LEAST_INFORMATION)
        slope = float(column @ residuals.values) / information
        return cls(
            levels, column, taken, information, slope, z=slope * np.sqrt(information / residuals.variance)
        )


def find_recessive(
    fit: JointFit, marginals: Marginals, verdict: Verdict, genome: Genome, loci: Loci
) -> list[Signal]:
    """It changes the fit's residuals."""
    passed, residuals = genome.passed, fit.residuals
    eligible = fit.usable & (passed.counts[:, TWO] >= _LEAST_HOMOZYGOTES) & ~passed.genotypes.male_haploid
    rough = marginals.recessive_z**2
    rows = np.flatnonzero(eligible & (rough > np.maximum(_LEAST_Z**2, marginals.z**2 + _LEAST_GAIN)))
    rows = rows[first_in_each(loci.block_of[rows], -rough[rows])]
    found, n_eligible = [], eligible.sum()
    for variant in rows[np.argsort(-rough[rows], kind="stable")].tolist():
        contrast = _Contrast.of(variant, residuals)
        column, z = contrast.column, contrast.z
        if abs(z) < _LEAST_Z:
            continue
        own_p = max(_p_value(column, z, residuals), SMALLEST_P)
        p = own_p * n_eligible / loci.n_testable / RECESSIVE_SHARE
        if p > _LARGEST_P:
            continue
        checks = _check(variant, contrast.levels, residuals, genome)
        # Homozygotes are the calls most often wrong, so silence from the neighbours is not enough.
        if checks.confirmed[0] and verdict.status_of(checks)[0] == Status.pruned:
            found.append(_describe(variant, contrast, own_p, p, fit, eligible))
            # Its proxies then have nothing left.
            residuals.subtract(contrast.slope * column, contrast.slope * contrast.taken)
        else:
            eligible[variant] = False
    return found


def _describe(lead: int, own: _Contrast, own_p: float, p: float, fit: JointFit, eligible: Array) -> Signal:
    """Its variant is sought among the neighbours in LD with the lead, with the additive effects' prior."""
    z, residuals = own.z, fit.residuals
    variants = neighbours_of(lead, eligible)
    calls = residuals.passed.genotypes.read(variants).calls(np.arange(len(variants)))
    columns = np.take_along_axis(_levels(residuals.passed.counts[variants]).astype(np.float32), calls, axis=1)
    information = residuals.model.gram(columns).diagonal().clip(_LEAST_INFORMATION)
    linked = (columns @ own.taken) ** 2 > _LEAST_R2 * information * own.information
    variant_z = (columns @ residuals.values / np.sqrt(information * residuals.variance))[linked]
    variants = variants[linked]
    correction = min(-special.ndtri(own_p / 2) / abs(z), 1)
    odds = fit.prior.log_odds(fit.prior.log_factors(correction * variant_z, fit.classes[variants]))
    pips = special.softmax(np.r_[odds + np.log(RECESSIVE_SHARE), 0])[:-1]
    return Signal(
        lead=lead,
        z=z,
        correction=1.0,
        p=p,
        chance=pips.sum(),
        variants=variants,
        shares=special.softmax(odds),
        variant_z=variant_z,
        whereabouts=Whereabouts(variants, pips),
    )


def _p_value(column: Array, z: float, residuals: Residuals) -> float:
    model = residuals.model
    if model.regression.family.binary:
        below, above = saddlepoint_tails(model, column, abs(z))
        return 2 * (below if z < 0 else above)
    known = model.regression.known
    return 2 * special.stdtr(
        model.freedom, -abs(z) * to_saddlepoint(column[known], residuals.errors()[known], z)
    )


def _check(variant: int, levels: Array, residuals: Residuals, genome: Genome) -> Checks:
    checked = np.array([variant])
    nearby = Neighbourhoods(genome, tested=checked[:0], checked=checked, others=checked[:0])
    columns = contrast_columns(variant, levels, nearby, nearby.everyone)
    (own, predicted), r = residuals.model.contrasts(columns, residuals.values / np.sqrt(residuals.variance))
    return Checks.of(checked, [check_contrast(own, predicted, r)])
