"""How large the odds of a block get by chance, pooled over the genome.

Blocks are sampled in proportion to their size, and z-scores drawn from their LD. Most draws hold an
effect, and importance weights undo that, so a few thousand of them reach far into the tail.
"""

from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array, random_stream, spread_evenly, within
from contra_cli.gwas.cohort.design import Projections
from contra_cli.gwas.cohort.variant_qc import Passed
from contra_cli.gwas.hypotheses.loci import Loci
from contra_cli.gwas.joint.prior import Prior, frequency_classes, log_factors

# Chosen:
_BLOCKS = 128
_DRAWS = 256  # for each block
_MOST_VARIANTS = 64  # A larger block is thinned, which overstates its LD and so errs on the safe side.
_PLANTED_Z = 4.5  # the standard deviation of a planted effect
_PLANTED_SHARE = 0.75
_Z_GRID = np.arange(256) * 0.04
_LEAST_DRAWS = 500  # beyond the odds past which the tail is extrapolated


@dataclass(frozen=True, eq=False)
class NullDraws:
    z: Array  # (variants, draws): places in the grid
    classes: Array  # of the variants' frequencies
    starts: Array  # of the sampled blocks
    thinning: Array  # how many variants each of a block's stands for
    weights: Array  # (blocks, draws), which add up to 1

    def p_values(self, observed: Array, prior: Prior) -> Array:
        """The share of null blocks whose log odds reach each of those observed."""
        table = np.exp(prior.log_odds(log_factors(_Z_GRID))).astype(np.float32)
        odds = table[self.z] * prior.weights.astype(np.float32)[self.classes, None]
        null = np.log(np.add.reduceat(odds, self.starts) * self.thinning[:, None]).ravel()
        order = np.argsort(null)
        tails = self.weights.ravel()[order][::-1].cumsum()[::-1][:-_LEAST_DRAWS]
        null = null[order][:-_LEAST_DRAWS]
        # The tail of a Bayes factor falls at least as fast as its inverse.
        return np.exp(np.interp(observed, null, np.log(tails)) - (observed - null[-1]).clip(0)).clip(max=1)


def draw_null(
    passed: Passed, projections: Projections, loci: Loci, seed: int, wanted: bool
) -> NullDraws | None:
    if not wanted or not loci.testable.any():
        return None
    rng = random_stream(seed, "null factors")
    testable = np.flatnonzero(loci.testable)
    blocks = loci.block_of[testable]
    draws, classes, thinning, weights = [], [], [], []
    for block in blocks[((np.arange(_BLOCKS) + 0.5) * len(blocks) / _BLOCKS).astype(int)]:
        members = testable[within(blocks, block, block + 1)]
        rows = spread_evenly(members, _MOST_VARIANTS)
        gram = passed.genotypes.read(rows).gram(
            np.arange(len(rows)), passed.means[rows], projections.loadings[rows]
        )
        z, importance = _draw_block(gram, rng)
        draws.append(np.rint(np.abs(z) / _Z_GRID[1]).clip(max=len(_Z_GRID) - 1).astype(np.uint8))
        classes.append(frequency_classes(passed.means[rows]))
        thinning.append(len(members) / len(rows))
        weights.append(importance / len(members))
    sizes = [len(z) for z in draws]
    return NullDraws(
        z=np.vstack(draws),
        classes=np.concatenate(classes),
        starts=np.cumsum(sizes) - sizes,
        thinning=np.array(thinning),
        weights=np.array(weights) * len(testable) / len(np.unique(blocks)) / (_BLOCKS * _DRAWS),
    )


def _draw_block(gram: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """(variants, draws) of z-scores, and each draw's likelihood under the null over that as drawn."""
    gram = gram + (1e-2 + 1e-4 * gram.diagonal().max()) * np.eye(len(gram))  # for float32's rounding
    ld = gram / np.sqrt(np.outer(gram.diagonal(), gram.diagonal()))
    effects = _PLANTED_Z * rng.standard_normal(_DRAWS) * (np.arange(_DRAWS) < _PLANTED_SHARE * _DRAWS)
    z = np.linalg.cholesky(ld) @ rng.standard_normal((len(ld), _DRAWS))
    z += ld[:, rng.integers(len(ld), size=_DRAWS)] * effects
    shrinkage = _PLANTED_Z**2 / (1 + _PLANTED_Z**2)
    planted = np.sqrt(1 - shrinkage) * np.exp(shrinkage * z**2 / 2).mean(axis=0)
    return z, 1 / (1 - _PLANTED_SHARE + _PLANTED_SHARE * planted)
