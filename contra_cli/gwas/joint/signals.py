"""What the joint model concludes: a p-value for each block, and where each effect may lie."""

from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array, Columnar
from contra_cli.gwas.hypotheses.loci import Loci
from contra_cli.gwas.joint.credible import Whereabouts, choose_sets, locate, smallest_set
from contra_cli.gwas.joint.effect import Effect
from contra_cli.gwas.joint.fit import JointFit
from contra_cli.gwas.joint.null_factors import NullDraws
from contra_cli.gwas.joint.skew import skew_correction
from contra_cli.inference.tails import SMALLEST_P

# Chosen:
_WIDE_COVERAGE = 0.99  # of the set that a locus is widened to
RECESSIVE_SHARE = 0.02  # of the joint test's budget
_RIVAL_SHARE = 0.7  # of the lead's chi-squared
_RIVAL_Z = 5.0
_LEAST_PIP = 1e-5  # Less is not kept.


@dataclass(frozen=True, eq=False)
class Signal:
    """An effect of the model, which belongs to the block of its lead."""

    lead: int
    z: float  # of the lead, given all the other effects
    correction: float  # the factor by which that allows for skew
    p: float  # of its block, by this effect
    chance: float  # that it exists
    variants: Array  # that the fit let it be at
    shares: Array
    variant_z: Array
    whereabouts: Whereabouts


@dataclass(frozen=True, eq=False)
class Signals(Columnar):
    """The single numbers of each `Signal`."""

    lead: Array
    z: Array
    correction: Array
    p: Array
    chance: Array


@dataclass(frozen=True, eq=False)
class Places(Columnar):
    """A row for each variant that a signal may be at."""

    signal: Array
    variant: Array
    share: Array  # its probability in the fit, if the signal exists
    z: Array
    pip: Array  # its probability, with pairs of variants weighed too
    in_set: Array
    in_wide_set: Array  # which sets the bounds of its locus


def conclude(fit: JointFit, null: NullDraws, loci: Loci) -> list[Signal]:
    if not (effects := sorted(fit.effects, key=lambda effect: effect.lead)):
        return []
    corrections = [skew_correction(effect, fit.residuals) for effect in effects]
    odds = [_block_odds(effect, own, fit, loci) for effect, own in zip(effects, corrections, strict=True)]
    p_values = (null.p_values(np.array(odds), fit.prior) / (1 - RECESSIVE_SHARE)).clip(SMALLEST_P, 1)

    def describe(k: int) -> Signal:
        effect, correction = effects[k], corrections[k]
        as_fitted = Whereabouts(effect.variants, effect.chance * effect.shares)
        return Signal(
            lead=effect.lead,
            z=effect.lead_z * correction,
            correction=correction,
            p=p_values[k],
            chance=effect.chance,
            variants=effect.variants,
            shares=effect.shares,
            variant_z=effect.z,
            whereabouts=locate(effect, correction, fit) if effect.is_likely else as_fitted,
        )

    return list(fit.ordered_map(describe, range(len(effects))))


def _block_odds(effect: Effect, correction: float, fit: JointFit, loci: Loci) -> float:
    in_block = loci.block_of[effect.variants] == loci.block_of[effect.lead]
    factors = fit.prior.log_factors(effect.z * correction, fit.classes[effect.variants])
    return np.logaddexp.reduce(fit.prior.log_odds(factors)[in_block])


def tabulate(signals: list[Signal]) -> tuple[Signals, Places]:
    table = Signals(
        lead=np.array([signal.lead for signal in signals], np.int64),
        z=np.array([signal.z for signal in signals], float),
        correction=np.array([signal.correction for signal in signals], float),
        p=np.array([signal.p for signal in signals], float),
        chance=np.array([signal.chance for signal in signals], float),
    )
    sets = choose_sets([signal.whereabouts for signal in signals])
    none = Places(*(np.zeros(0, kind) for kind in (np.int64, np.int64, float, float, float, bool, bool)))
    return table, Places.joined([none, *map(_places, range(len(signals)), signals, sets, strict=True)])


def _places(number: int, signal: Signal, credible: Array) -> Places:
    located = signal.whereabouts
    kept = credible | (located.pips > _LEAST_PIP)
    variants = np.union1d(signal.variants, located.variants[kept])
    shares, z, pips = np.zeros((3, len(variants)))
    fitted = variants.searchsorted(signal.variants)
    shares[fitted], z[fitted] = signal.shares, signal.variant_z
    pips[variants.searchsorted(located.variants[kept])] = located.pips[kept]
    in_set = np.isin(variants, located.variants[credible])
    # A set assumes that the causal variant is typed. If not, it may lie beside any strong proxy.
    is_rival = z**2 >= max(_RIVAL_SHARE * (z**2).max(), _RIVAL_Z**2)
    in_wide_set = smallest_set(shares, _WIDE_COVERAGE) | is_rival | in_set
    return Places(np.full(len(variants), number), variants, shares, z, pips, in_set, in_wide_set)
