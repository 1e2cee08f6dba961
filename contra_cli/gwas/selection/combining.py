"""Each block's evidence: CONTRA's splits combined, and then the two tests."""

from dataclasses import dataclass, replace

import numpy as np

from contra_cli.arrays import Array, Columnar, first_in_each
from contra_cli.gwas.hypotheses.loci import Loci
from contra_cli.gwas.joint.effect import LIKELY
from contra_cli.gwas.joint.signals import Signals
from contra_cli.gwas.selection.linkage import NEGLIGIBLE
from contra_cli.gwas.testing.contra import HeldOutTests
from contra_cli.inference.fdr import harmonic_mean
from contra_cli.inference.tails import SMALLEST_P

_ODDS_OVER_FDR = 3  # Tuned, on a simulated cohort cut into scaffolds of two variants.


@dataclass(frozen=True, eq=False)
class BlockEvidence(Columnar):
    """Every block with a sound variant, in genome order."""

    block: Array
    lead: Array
    signal: Array  # the best of the joint model's, or -1
    p: Array  # CONTRA's, unweighted
    p_joint: Array
    # Over the test's share of the budget:
    by_contra: Array
    by_joint: Array
    tested_share: Array
    flank_r2: Array
    conditional_fit: Array
    elsewhere: Array  # the chance that its signal's variant is out of reach on the map

    @property
    def p_weighted(self) -> Array:
        return np.minimum(self.by_contra, self.by_joint)


def strongest_members(groups: Array, sound: Array, *ranks: Array) -> Array:
    """The sound variant of each group that ranks highest. A group of -1 is none."""
    members = np.flatnonzero(sound & (groups >= 0))
    return members[first_in_each(groups[members], *(-rank[members] for rank in ranks))]


def combine_splits(
    tests: HeldOutTests, sound: Array, scan_z: Array, loci: Loci, n_splits: int
) -> BlockEvidence:
    """CONTRA alone. A block's lead is the variant that training favoured most, or else the scan's."""
    tests = tests.where(sound[tests.variant])
    support = np.bincount(tests.variant, tests.share, len(sound))
    leads = strongest_members(loci.block_of, sound, support, np.abs(scan_z))
    n = len(leads)
    row = np.searchsorted(loci.block_of[leads], loci.block_of[tests.variant])
    n_tested = np.bincount(row, minlength=n)

    def of_leads(values: Array) -> Array:
        by_variant = np.full(len(sound), np.nan)
        by_variant[tests.variant] = values
        return by_variant[leads]

    return BlockEvidence(
        block=loci.block_of[leads],
        lead=leads,
        signal=np.full(n, -1),
        p=n_splits / (np.bincount(row, 1 / tests.p, n) + n_splits - n_tested),
        p_joint=np.full(n, np.nan),
        by_contra=harmonic_mean(row, tests.p, tests.share * n, n, n_splits).clip(SMALLEST_P),
        by_joint=np.ones(n),
        tested_share=n_tested / n_splits,
        flank_r2=of_leads(tests.flank_r2),
        conditional_fit=of_leads(tests.conditional_fit),
        elsewhere=np.zeros(n),
    )


def share_budget(
    blocks: BlockEvidence, signals: Signals, elsewhere: Array, loci: Loci, joint_share: float
) -> BlockEvidence:
    """A block in which the joint model has no effect has a joint p-value of 1.

    A signal that may be `elsewhere` makes a false locus with that chance, however strong it is. So both
    tests get a floor, which keeps the locus out until the FDR is a third of that chance.
    """
    best = first_in_each(loci.block_of[signals.lead], signals.p, -np.abs(signals.z))
    rows = blocks.block.searchsorted(loci.block_of[signals.lead[best]])
    signal, p_joint = np.full(len(blocks), -1), np.ones(len(blocks))
    away = np.zeros(len(blocks))
    signal[rows], p_joint[rows], away[rows] = best, signals.p[best], elsewhere[best]
    n_likely = max(int((signals.chance > LIKELY).sum()), 1)
    floor = np.where(away >= NEGLIGIBLE, away * n_likely / len(blocks) / _ODDS_OVER_FDR, 0)
    p_joint = np.maximum(p_joint, joint_share * floor)
    by_joint = (p_joint / joint_share).clip(max=1)
    with np.errstate(divide="ignore"):
        by_contra = (blocks.by_contra / (1 - joint_share)).clip(floor, 1)
    lead = blocks.lead.copy()
    takes_over = (signals.chance[best] > LIKELY) | (by_joint[rows] < by_contra[rows])
    lead[rows[takes_over]] = signals.lead[best[takes_over]]
    return replace(
        blocks,
        lead=lead,
        signal=signal,
        p_joint=p_joint,
        by_contra=by_contra,
        by_joint=by_joint,
        elsewhere=away,
    )
