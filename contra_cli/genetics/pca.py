"""Principal components by block Lanczos iteration, streaming the genotypes once an iteration."""

from functools import partial

import numpy as np

from contra_cli.arrays import Array, OrderedMap, random_stream
from contra_cli.genetics.dosages import Dosages
from contra_cli.genetics.genotypes import Genotypes
from contra_cli.genetics.products import Columns, combine_variants

# (chromosome, Mb, Mb), wide enough for both GRCh37 and GRCh38: LCT, the centromere of 5, the MHC,
# the 8p23 inversion, the centromere of 11 and the 17q21 inversion. Each can take a PC for itself.
LONG_RANGE_LD = ((2, 133, 139), (5, 44, 53), (6, 25, 35), (8, 7, 14), (11, 45, 58), (17, 43, 47))
_MOST_ITERATIONS = 40
_CLEAR_OF_NOISE = 1.2
_LARGEST_ANGLE = 0.02


def in_long_range_ld(chromosomes: Array, positions: Array) -> Array:
    return np.any(
        [
            (chromosomes == c) & (positions >= a * 10**6) & (positions <= b * 10**6)
            for c, a, b in LONG_RANGE_LD
        ],
        axis=0,
    )


def principal_components(
    genotypes: Genotypes, means: Array, count: int, ordered_map: OrderedMap
) -> tuple[Array, Array]:
    """The top eigenvalues and unit eigenvectors of PLINK's relationship matrix.

    Iteration stops once the components that stand clear of the noise have converged. Those within
    it, which carry no ancestry, converge too only where iterations are cheap.
    """
    n = genotypes.n_samples
    width = min(n, -(-(count + 4) // 16) * 16)
    weights = 1 / (means * (1 - means / 2) * len(means))
    least_iterations = np.clip(1e9 / (n * len(means)), 4, 20)

    def apply(columns: Columns, rows: slice) -> Array:
        dosages = Dosages.of(genotypes.read(rows))
        scores = columns.centred_sums(dosages, means[rows]) * weights[rows, None]
        return combine_variants(dosages, means[rows], scores, n)

    blocks: list[Array] = []  # of the basis
    projected = np.empty((0, 0))  # the matrix in that basis, above the diagonal

    def split(block: Array) -> tuple[Array, Array]:
        """Its coordinates in the basis, and what is left."""
        along = [known.T @ block for known in blocks]
        for known, coordinates in zip(blocks, along, strict=True):
            block = block - known @ coordinates
        return np.vstack([np.empty((0, block.shape[1])), *along]), block

    rest = random_stream(0, "pca").standard_normal((n, width))
    for iteration in range(1, _MOST_ITERATIONS + 1):
        block = np.linalg.qr(rest)[0][:, : n - len(projected)]
        blocks.append(np.linalg.qr(split(block)[1])[0])  # Once leaves rounding error along the basis.
        parts = ordered_map(partial(apply, Columns(blocks[-1])), genotypes.chunks())
        along, rest = split(np.asarray(sum(parts)))
        projected = np.c_[np.pad(projected, ((0, block.shape[1]), (0, 0))), along]
        values, rotation = np.linalg.eigh(projected, "U")
        edge, values, rotation = values[-width], values[::-1][:count], rotation[:, ::-1][:, :count]
        # The images of earlier blocks lie in the basis, so only the last leaves an error.
        errors = np.linalg.norm(rest @ rotation[-block.shape[1] :], axis=0)
        settled = errors <= _LARGEST_ANGLE * (values - edge) + 1e-6 * values[0]
        in_noise = (values < _CLEAR_OF_NOISE * edge) & (iteration >= least_iterations)
        if len(projected) == n or (settled | in_noise).all():
            break
    vectors = np.hstack(blocks) @ rotation
    return values, vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(count)])
