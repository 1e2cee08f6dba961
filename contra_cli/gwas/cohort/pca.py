"""Principal components by block Lanczos iteration, streaming the genotypes once an iteration."""

import logging
from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array, OrderedMap, random_stream, spread_evenly
from contra_cli.genotypes.repeated import RepeatedProducts
from contra_cli.genotypes.view import Genotypes
from contra_cli.gwas.cohort.candidates import Candidates, Sites
from contra_cli.gwas.cohort.variant_qc import Passed
from contra_cli.transcript import report_limit

log = logging.getLogger(__name__)

# Cited: regions that can take a PC for themselves (Price et al. 2008, Am J Hum Genet 83:132), as
# (chromosome, Mb, Mb), widened to fit both GRCh37 and GRCh38. They are LCT, the centromere of 5, the MHC,
# the 8p23 inversion, the centromere of 11 and the 17q21 inversion.
_LONG_RANGE_LD = ((2, 133, 139), (5, 44, 53), (6, 25, 35), (8, 7, 14), (11, 45, 58), (17, 43, 47))
# Chosen:
_MOST_MARKERS = 200_000
_MOST_DOUBT = 0.05
_CLEAR_OF_NOISE = 1.2  # times the eigenvalue at the edge of the block
_LARGEST_ANGLE = 0.02  # between a converged PC and the exact one
_CHEAP_CALLS = 1e9  # PCs within the noise get the iterations that so many genotypes pay for,
_NOISE_ITERATIONS = (4, 20)  # within these bounds.
_MOST_ITERATIONS = 40


@dataclass(frozen=True, eq=False)
class Components:
    values: Array
    vectors: Array  # (samples, components), of unit length


def choose_markers(candidates: Candidates, passed: Passed, pruned_in: Array) -> Array:
    """Pruned autosomal variants outside long-range LD, for PCs and kinship."""
    rows = pruned_in[~passed.sex_linked[pruned_in]]
    if candidates.human:
        rows = rows[~_in_long_range_ld(passed.sites.where(rows))]
    if len(rows):  # A doubtful dosage lies near the mean, in everyone alike.
        rows = rows[passed.doubt[rows] <= max(_MOST_DOUBT, np.median(passed.doubt[rows]))]
    return spread_evenly(rows, _MOST_MARKERS)


def _in_long_range_ld(sites: Sites) -> Array:
    inside = np.zeros(len(sites), bool)
    for chromosome, start, end in _LONG_RANGE_LD:
        inside |= (
            (sites.sequence == chromosome)
            & (start * 10**6 <= sites.position)
            & (sites.position <= end * 10**6)
        )
    return inside


def marker_weights(means: Array) -> Array:
    """Of each marker's centred products, in the relationship matrix."""
    return 1 / (means * (1 - means / 2) * len(means))


def principal_components(
    genotypes: Genotypes, means: Array, count: int, ordered_map: OrderedMap
) -> tuple[Components, float]:
    """The top eigenpairs of PLINK's relationship matrix, and the eigenvalue at the edge of the block.

    Iteration stops once the components that stand clear of the noise have converged. Those within
    it, which carry no ancestry, converge too only where iterations are cheap.
    """
    n = genotypes.n_samples
    width = min(n, -(-(count + 4) // 16) * 16)
    weights = marker_weights(means)
    least_iterations = np.clip(_CHEAP_CALLS / (n * len(means)), *_NOISE_ITERATIONS)

    products = RepeatedProducts(genotypes, means, ordered_map)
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
        along, rest = split(products.image(blocks[-1], weights))
        projected = np.c_[np.pad(projected, ((0, block.shape[1]), (0, 0))), along]
        values, rotation = np.linalg.eigh(projected, "U")
        edge = values[-width]
        values = values[::-1][:count]
        rotation = rotation[:, ::-1][:, :count]
        # The images of earlier blocks lie in the basis, so only the last leaves an error.
        errors = np.linalg.norm(rest @ rotation[-block.shape[1] :], axis=0)
        settled = errors <= _LARGEST_ANGLE * (values - edge) + 1e-6 * values[0]
        in_noise = (values < _CLEAR_OF_NOISE * edge) & (iteration >= least_iterations)
        if len(projected) == n or (settled | in_noise).all():
            break
    else:
        report_limit(log, "The search for PCs", _MOST_ITERATIONS)
    vectors = np.zeros((n, count))
    for number, block in enumerate(blocks):
        vectors += block @ rotation[number * width :][:width]
    signs = np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(count)])
    return Components(values, vectors * signs), float(edge)
