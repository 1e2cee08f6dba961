"""What the joint model concludes: a p-value for each block, and where each effect may lie."""

from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array, Columnar
from contra_cli.gwas.hypotheses.loci import Loci
from contra_cli.gwas.joint.effect import Effect
from contra_cli.gwas.joint.fit import JointFit
from contra_cli.gwas.joint.null_factors import NullDraws
from contra_cli.gwas.joint.skew import skew_correction
from contra_cli.inference.tails import SMALLEST_P

# Chosen:
_COVERAGE = 0.95  # of a credible set
_WIDE_COVERAGE = 0.99  # of the set that a locus is widened to
RECESSIVE_SHARE = 0.02  # of the joint test's budget
_RIVAL_SHARE = 0.7  # of the lead's chi-squared
_RIVAL_Z = 5.0
_TIED = 1 - 1e-4  # Variants in perfect LD differ by rounding, and enter a set together.


@dataclass(frozen=True, eq=False)
class Signals(Columnar):
    """The model's effects, each of which belongs to the block of its lead."""

    lead: Array
    z: Array  # of the lead, given all the other effects
    correction: Array  # the factor by which that allows for skew
    p: Array  # of its block, by this effect
    chance: Array  # that it exists; 0 for a recessive one, which has no prior


@dataclass(frozen=True, eq=False)
class Places(Columnar):
    """A row for each variant that a signal may be at."""

    signal: Array
    variant: Array
    share: Array  # its probability, if the signal exists
    z: Array
    in_set: Array
    in_wide_set: Array  # which sets the bounds of its locus


def conclude(fit: JointFit, null: NullDraws, loci: Loci) -> tuple[Signals, Places]:
    effects = sorted(fit.effects, key=lambda effect: effect.lead)
    z, odds = np.empty((2, len(effects)))
    corrections = np.array([skew_correction(effect, fit.residuals) for effect in effects], float)
    for k, effect in enumerate(effects):
        corrected = effect.z * corrections[k]
        in_block = loci.block_of[effect.variants] == loci.block_of[effect.lead]
        factors = fit.prior.log_factors(corrected, fit.classes[effect.variants])
        odds[k] = np.logaddexp.reduce(fit.prior.log_odds(factors)[in_block])
        z[k] = effect.lead_z * corrections[k]
    signals = Signals(
        lead=np.array([effect.lead for effect in effects], np.int64),
        z=z,
        correction=corrections,
        p=(null.p_values(odds, fit.prior) / (1 - RECESSIVE_SHARE)).clip(SMALLEST_P, 1),
        chance=np.array([effect.chance for effect in effects], float),
    )
    none = Places(*(np.zeros(0, kind) for kind in (np.int64, np.int64, float, float, bool, bool)))
    return signals, Places.joined([none, *map(_places, range(len(effects)), effects)])


def _places(number: int, effect: Effect) -> Places:
    shares = np.sort(effect.shares)[::-1]
    least = _TIED * shares[shares.cumsum().searchsorted([_COVERAGE, _WIDE_COVERAGE])]
    signal = np.full(len(shares), number)
    in_set, in_wide_set = effect.shares >= least[:, None]
    # A set assumes that the causal variant is typed. If not, it may lie beside any strong proxy.
    is_rival = effect.z**2 >= max(_RIVAL_SHARE * (effect.z**2).max(), _RIVAL_Z**2)
    return Places(signal, effect.variants, effect.shares, effect.z, in_set, in_wide_set | is_rival)
