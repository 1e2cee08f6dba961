"""Which PCs stand clear of the noise, judged by how well distant parts of the genome agree on them."""

from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array, OrderedMap, spread_evenly
from contra_cli.genotypes.calls import sum_of_squares
from contra_cli.genotypes.chunk import Columns
from contra_cli.gwas.cohort.pca import Components, marker_weights
from contra_cli.gwas.cohort.segments import find_segments
from contra_cli.gwas.cohort.variant_qc import Passed

# Tuned, on seed 1 of the hard designs and on real human, mouse and rice panels; times the edge of the noise:
CLEAR = 1.1
STRONG = 2.5
# Chosen: markers. Fewer only add noise, so a PC that is strong on them needs no full pass.
_FIRST_LOOK = 8192


@dataclass(frozen=True, eq=False)
class Agreement:
    clearance: Array  # each eigenvalue over the edge of its noise
    shares: dict[int, Array]  # for each PC in doubt, every marker's share of its squared loadings

    @property
    def clear(self) -> Array:
        return self.clearance > CLEAR


def judge_components(passed: Passed, markers: Array, found: Components, ordered_map: OrderedMap) -> Agreement:
    """Compare each eigenvalue with the Marchenko-Pastur edge, (√bulk + √(samples / markers))².

    LD makes markers count for less, and most of all along a PC that it causes. So each PC's own ratio of
    samples to markers is measured, by a jackknife over segments of the genome.
    """
    values = found.values
    trace = sum_of_squares(passed.moments[markers]) @ marker_weights(passed.means[markers])
    bulk = (trace - values.cumsum()).clip(0) / (passed.n_samples - 2 - np.arange(len(values))).clip(1)

    def over_edge(pcs: Array | slice, ratio: Array) -> Array:
        return values[pcs] / ((np.sqrt(bulk[pcs]) + np.sqrt(ratio)) ** 2).clip(1e-12)

    clearance = over_edge(slice(None), bulk * passed.n_samples / len(markers))  # as if there were no LD
    doubtful = np.flatnonzero(clearance > CLEAR)
    shares: dict[int, Array] = {}
    for rows in [markers] if len(markers) <= _FIRST_LOOK else [spread_evenly(markers, _FIRST_LOOK), markers]:
        if not len(doubtful):
            break
        variance, squares = _jackknife(passed, rows, found.vectors[:, doubtful], ordered_map)
        clearance[doubtful] = over_edge(doubtful, variance / values[doubtful])
        if rows is markers:
            shares = dict(zip(doubtful.tolist(), (squares / squares.sum(axis=0)).T, strict=True))
        doubtful = doubtful[clearance[doubtful] <= STRONG]
    return Agreement(clearance, shares)


def _jackknife(
    passed: Passed, markers: Array, vectors: Array, ordered_map: OrderedMap
) -> tuple[Array, Array]:
    """The sampling variance of the relationship matrix times each vector, and its squared loadings."""
    means = passed.means[markers]
    weights = marker_weights(means)
    genotypes = passed.genotypes.take(markers)
    columns = Columns(vectors)
    squares = np.empty((len(markers), vectors.shape[1]), np.float32)

    def image_of(segment: slice) -> Array:
        image = np.zeros(vectors.shape)
        for start in range(segment.start, segment.stop, genotypes.chunk_rows):
            rows = slice(start, min(start + genotypes.chunk_rows, segment.stop))
            chunk = genotypes.read(rows)
            sums = chunk.centred_sums(columns, means[rows])
            squares[rows] = sums**2 * weights[rows, None]
            image += chunk.combine(means[rows], sums * weights[rows, None])
        return image

    segments = find_segments(passed, markers)
    parts = np.array([segment.stop - segment.start for segment in segments]) / len(markers)
    # Σ ‖image - part × total‖², expanded so that no image is kept.
    total, weighted = np.zeros((2, *vectors.shape))
    scatter = np.zeros(vectors.shape[1])
    for part, image in zip(parts, ordered_map(image_of, segments), strict=True):
        total += image
        weighted += part * image
        scatter += (image**2).sum(axis=0)
    scatter += (total * (parts @ parts * total - 2 * weighted)).sum(axis=0)
    return (scatter.clip(0) / (1 - parts @ parts) if len(parts) > 1 else scatter + np.inf), squares
