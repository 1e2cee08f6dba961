"""Recessive effects on what the joint model leaves. With few homozygotes, they have little additive trace.

They have a small share of the joint test's budget, divided evenly among the variants.
"""

import numpy as np
from scipy import special

from contra_cli.arrays import Array, first_in_each
from contra_cli.genotypes.calls import MISSING, TWO, called
from contra_cli.gwas.conditionals.neighbourhoods import Genome, Neighbourhoods
from contra_cli.gwas.hypotheses.loci import Loci
from contra_cli.gwas.joint.fit import JointFit
from contra_cli.gwas.joint.marginal import Marginals
from contra_cli.gwas.joint.residuals import Residuals
from contra_cli.gwas.joint.scan import saddlepoint_tails
from contra_cli.gwas.joint.signals import RECESSIVE_SHARE, Places, Signals
from contra_cli.gwas.joint.skew import to_saddlepoint
from contra_cli.gwas.selection.checks import Checks, check_contrast, contrast_columns
from contra_cli.gwas.selection.guards import Verdict
from contra_cli.inference.tails import SMALLEST_P
from contra_cli.status import Status

# Chosen:
_LEAST_HOMOZYGOTES = 10
_LEAST_Z = 3.5
_LEAST_GAIN = 4  # in chi-squared, over the additive score
_LARGEST_P = 0.1  # as a block's


def add_recessive(
    signals: Signals,
    places: Places,
    fit: JointFit,
    marginals: Marginals,
    verdict: Verdict,
    genome: Genome,
    loci: Loci,
) -> tuple[Signals, Places]:
    """It changes the fit's residuals."""
    passed, residuals = genome.passed, fit.residuals
    eligible = fit.usable & (passed.counts[:, TWO] >= _LEAST_HOMOZYGOTES) & ~passed.genotypes.male_haploid
    rough = marginals.recessive_z**2
    rows = np.flatnonzero(eligible & (rough > np.maximum(_LEAST_Z**2, marginals.z**2 + _LEAST_GAIN)))
    rows = rows[first_in_each(loci.block_of[rows], -rough[rows])]
    found = []
    for variant in rows[np.argsort(-rough[rows], kind="stable")].tolist():
        levels = (np.arange(4) == TWO) - passed.counts[variant, TWO] / called(passed.counts[variant])
        levels[MISSING] = 0
        column = levels[passed.genotypes.read(np.array([variant])).calls(0)]
        taken = residuals.model.residuals_of(column)
        information = max(float(column @ taken), 1e-9)
        slope = float(column @ residuals.values) / information
        z = slope * np.sqrt(information / residuals.variance)
        if abs(z) < _LEAST_Z:
            continue
        p = _p_value(column, z, residuals) * eligible.sum() / loci.n_testable / RECESSIVE_SHARE
        if p > _LARGEST_P:
            continue
        checks = _check(variant, levels, residuals, genome)
        # Homozygotes are the calls most often wrong, so silence from the neighbours is not enough.
        if checks.confirmed[0] and verdict.status_of(checks)[0] == Status.pruned:
            residuals.subtract(slope * column, slope * taken)  # Its proxies then have nothing left.
            found.append((variant, z, max(p, SMALLEST_P)))

    leads, z, p = np.array(found, float).reshape(-1, 3).T
    ones, sure = np.ones(len(found)), np.ones(len(found), bool)
    numbers = len(signals) + np.arange(len(found))
    own = Signals(lead=leads.astype(np.int64), z=z, correction=ones, p=p, chance=0 * ones)
    return (
        Signals.joined([signals, own]),
        Places.joined([places, Places(numbers, own.lead, share=ones, z=z, in_set=sure, in_wide_set=sure)]),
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
