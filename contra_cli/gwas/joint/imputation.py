"""Variants whose imputation is surer in some samples than in others, where that follows the trait.

Samples that were imputed apart, or from another array, get errors that a variant's neighbours share, so LD
confirms them. But a real effect follows the dosage alone, and not how near that is to a whole number.
"""

import logging

import numpy as np

from contra_cli.arrays import Array, runs
from contra_cli.genotypes.chunk import Chunk
from contra_cli.transcript import report

log = logging.getLogger(__name__)

# Chosen:
LEAST_SCORED_Z = 2.5  # in the scan. A weaker variant is scored only if it comes to lead an effect.
_UNEVEN_Z = 4.0
_FEWEST_BLOCKS = 4
_LEAST_SHARE = 0.1  # of the blocks that are scored
_SUSPECT_Z = 3.0  # once there is known to be a batch
_RIVAL_SHARE = 0.7  # of the dosage's z-score
_VALUES_AT_ONCE = 2**18


def score_doubt(chunk: Chunk, wanted: Array, residuals: Array, known: Array) -> Array:
    """(variants, 2), as `doubt_z` gives them, or NaN where they are not wanted.

    `residuals` are the scan's, so a batch that is a covariate is in order.
    """
    scores = np.full((len(chunk), 2), np.nan, np.float32)
    rows = np.flatnonzero(wanted)
    for span in runs(len(rows), _VALUES_AT_ONCE // chunk.n_samples):
        own = rows[span]
        if (dosages := chunk.dosages(own)) is None:
            break
        scores[own] = doubt_z(dosages.compress(known, axis=1), residuals[known])
    return scores


def find_uneven(scores: Array, z: Array, blocks: Array) -> Array:
    """A mask of the variants.

    A batch shows all over the genome. At one locus, doubt may just follow a causal haplotype.
    """
    given = np.abs(scores[:, 0])
    n_scored, n_uneven = (len(np.unique(blocks[given > least])) for least in (0, _UNEVEN_Z))
    if n_uneven < max(_FEWEST_BLOCKS, _LEAST_SHARE * n_scored):
        return np.zeros(len(scores), bool)
    report(
        log,
        "How surely samples are imputed follows a trait, as when cases and controls are imputed apart. "
        "Variants that show it are set aside, but errors may remain; give the batch as a covariate, or "
        "impute all samples together.",
        warn=True,
    )
    return is_suspect(scores, z)


def is_suspect(scores: Array, z: Array) -> Array:
    """In the worst errors the dosage itself tells the batch, and leaves its doubt nothing to add."""
    given, alone = np.abs(scores.T)
    return (given > _SUSPECT_Z) | (alone > np.maximum(_RIVAL_SHARE * np.abs(z), _SUSPECT_Z))


def doubt_z(dosages: Array, residuals: Array) -> Array:
    """Two z-scores of f (1 - f), for the dosage's fraction f: given each genotype's effect, and alone."""
    is_called = ~np.isnan(dosages)
    x = np.nan_to_num(dosages)
    fraction = x - np.floor(x)
    doubt = fraction * (1 - fraction)
    basis = np.stack([is_called, x, (x - 1).clip(0)], axis=1, dtype=np.float32)
    gram = (basis @ basis.swapaxes(1, 2)).astype(float) + 1e-6 * np.eye(3)
    slopes = np.linalg.solve(gram, basis @ doubt[..., None])
    given = doubt - (slopes.swapaxes(1, 2).astype(np.float32) @ basis)[:, 0]
    alone = is_called * (doubt - doubt.sum(axis=1, keepdims=True) / is_called.sum(axis=1, keepdims=True))
    left = np.stack([given, alone], axis=1, dtype=np.float32)
    # Where few samples are in doubt, a few outliers could otherwise pass for a batch.
    variance = np.maximum(left**2 @ residuals**2, (left**2).sum(axis=2) * np.mean(residuals**2))
    return left @ residuals / np.sqrt(variance.clip(1e-12))
