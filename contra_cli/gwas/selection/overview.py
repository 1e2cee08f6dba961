"""The cohort in counts and densities, none of which names a person or gives their values.

`Overview` is part of the durable evidence, so a change to its fields needs a new format and a migration.
"""

from dataclasses import dataclass, field

import numpy as np

from contra_cli.arrays import Array, significant
from contra_cli.gwas.cohort.candidates import Candidates
from contra_cli.gwas.cohort.families import Families
from contra_cli.gwas.cohort.pca import Components
from contra_cli.gwas.cohort.sample_qc import KeptSamples
from contra_cli.gwas.cohort.variant_qc import Passed
from contra_cli.gwas.hypotheses.loci import Loci
from contra_cli.status import Status, count_left_out

_FEWEST_IN_A_CELL = 5
_LEAST_CELLS, _MOST_CELLS = 8, 40  # along an axis
_SHOWN_QUANTILES = (0.002, 0.998)  # The extremes are single people's values.
_SHOWN_PCS = 4
_COARSE_CELLS = 16
_OUTLYING = 6  # Chosen: standard deviations from the mean.


@dataclass(frozen=True, eq=False)
class Listing:
    """Every variant of the fileset, in genome order."""

    place: Array  # in the fileset
    status: Array  # by the user's lists and its kind
    candidates: Array  # the rows that go on to QC

    def status_after(self, passed: Passed) -> Array:
        status = self.status.copy()
        wanted = status[self.candidates] == Status.pruned
        status[self.candidates[wanted]] = passed.status[wanted]
        return status


@dataclass(frozen=True)
class Density:
    x: str
    y: str
    x_edges: list[float]
    y_edges: list[float]
    counts: list[list[int]]
    # The middles of coarse cells that hold too few samples to count, and of those that hold an outlier:
    fringe: list[list[float]] = field(default_factory=list)
    outliers: list[list[float]] = field(default_factory=list)


@dataclass(frozen=True)
class PcSummary:
    eigenvalues: list[float]
    densities: list[Density]
    outliers: list[int] = field(default_factory=list)  # how many samples, on each PC


@dataclass(frozen=True)
class Overview:
    """The fields are those of OUT.summary.json."""

    samples: dict[str, int]
    variants: dict[str, int]
    blocks: int
    related_pairs: int
    families: int
    pcs: PcSummary


def describe_cohort(
    listing: Listing,
    candidates: Candidates,
    kept: KeptSamples,
    passed: Passed,
    components: Components,
    families: Families,
    loci: Loci,
) -> Overview:
    chosen = candidates.genotypes.kept
    left_out = count_left_out(listing.status_after(passed))
    firsts = range(0, min(len(components.values) - 1, _SHOWN_PCS), 2)
    return Overview(
        samples={
            "read": len(chosen),
            "removed by --keep or --remove": int((~chosen).sum()),
            "removed by --mind": int((chosen & ~kept.mask).sum()),
            "passed QC": passed.n_samples,
        },
        variants={
            "read": len(listing.status),
            **{f"left out: {name}": count for name, count in left_out.items()},
            "passed QC": int(loci.in_scope.sum()),
        },
        blocks=loci.n_testable,
        related_pairs=len(families.related),
        families=int((np.bincount(families.labels) > 1).sum()),
        pcs=PcSummary(
            components.values.tolist(),
            [_density(components.vectors, first) for first in firsts],
            _are_outliers(components.vectors).sum(axis=0).tolist(),
        ),
    )


def _are_outliers(vectors: Array) -> Array:
    return np.abs(vectors - vectors.mean(axis=0)) > _OUTLYING * vectors.std(axis=0)


def _sparse_cells(points: Array) -> tuple[list[list[float]], list[list[float]]]:
    """A grid of round numbers, so that no cell gives anyone's values."""
    steps = np.array([float(f"{extent / _COARSE_CELLS:.1g}") or 1 for extent in np.ptp(points, axis=0)])
    cells, owner, counts = np.unique(np.rint(points / steps), axis=0, return_inverse=True, return_counts=True)
    has_outlier = np.isin(np.arange(len(cells)), owner.ravel()[_are_outliers(points).any(axis=1)])
    middles = significant((cells * steps).ravel()).reshape(-1, 2)
    return middles[(counts < _FEWEST_IN_A_CELL) & ~has_outlier].tolist(), middles[has_outlier].tolist()


def _density(vectors: Array, first: int) -> Density:
    cells = int(np.clip(np.sqrt(len(vectors) / 4), _LEAST_CELLS, _MOST_CELLS))
    spans = np.quantile(vectors[:, first : first + 2], _SHOWN_QUANTILES, axis=0).T.round(3) + np.array(
        [-1e-3, 1e-3]
    )
    counts, x_edges, y_edges = np.histogram2d(vectors[:, first], vectors[:, first + 1], cells, spans)
    counts[counts < _FEWEST_IN_A_CELL] = 0
    return Density(
        f"PC{first + 1}",
        f"PC{first + 2}",
        x_edges.tolist(),
        y_edges.tolist(),
        counts.astype(int).tolist(),
        *_sparse_cells(vectors[:, first : first + 2]),
    )
