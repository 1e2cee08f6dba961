"""Why a locus with a hit in the scan may still not be selected."""

import numpy as np
from scipy import special

from contra_cli.arrays import Array
from contra_cli.gwas.joint.marginal import Marginals
from contra_cli.gwas.selection.combining import BlockEvidence
from contra_cli.gwas.selection.vetting import JointResult
from contra_cli.status import Shortfall

SUGGESTIVE = 1e-5  # Chosen, to take in what another program's scan may find at 5e-8.
# Chosen. They only pick the words.
_MUCH_LOWER = 0.8  # as a ratio of z-scores
_OFTEN_ELSEWHERE = 0.05
_SELDOM_TESTED = 0.5  # of the splits
_HIGHLY_PREDICTED = 0.7


def explain_shortfalls(
    blocks: BlockEvidence,
    hits: Array,
    gave_way: Array,
    marginals: Marginals,
    joint: JointResult | None,
    binary: bool,
) -> Array:
    """`hits` is each block's best variant in the scan."""
    size = -special.ndtri(marginals.p[hits] / 2)
    z = np.minimum(np.abs(marginals.z[hits]), size)
    correction = np.r_[joint.signals.correction, 1][blocks.signal] if joint and not binary else 1
    reasons = {
        Shortfall.none: marginals.p[hits] >= SUGGESTIVE,
        Shortfall.linkage: gave_way,
        Shortfall.unplaced: blocks.elsewhere > _OFTEN_ELSEWHERE,
        Shortfall.outliers: z * correction < _MUCH_LOWER * size,
    }
    if joint:
        own_z = np.abs(joint.own_z(blocks.signal, hits))
        reasons[Shortfall.other_loci] = own_z * np.sqrt(joint.inflation) < _MUCH_LOWER * z
        reasons[Shortfall.inflation] = own_z < _MUCH_LOWER * z
    else:
        reasons[Shortfall.not_chosen] = blocks.tested_share < _SELDOM_TESTED
        reasons[Shortfall.flanks] = blocks.flank_r2 > _HIGHLY_PREDICTED
    return np.select(list(reasons.values()), list(reasons), Shortfall.weak).astype(np.int8)
