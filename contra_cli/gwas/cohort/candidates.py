"""The variants and samples that go into QC."""

from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array, Columnar
from contra_cli.genotypes.view import Genotypes, chunk_rows
from contra_cli.observations import Kind

_VARIANTS_PER_GROUP = 1024  # Short scaffolds share a task until they have this many.


@dataclass(frozen=True, eq=False)
class Sites(Columnar):
    """Where variants lie, in genome order."""

    sequence: Array  # a number for each chromosome or scaffold, which for a human autosome is its own
    position: Array
    kind: Array
    on_scaffold: Array

    def of_kind(self, *kinds: Kind) -> Array:
        return np.isin(self.kind, kinds)

    def spans(self, sequences: Array) -> list[slice]:
        """The variants of each of these sequences that has any."""
        starts = np.searchsorted(self.sequence, sequences, "left")
        stops = np.searchsorted(self.sequence, sequences, "right")
        return [slice(start, stop) for start, stop in zip(starts, stops, strict=True) if start < stop]


@dataclass(frozen=True, eq=False)
class Candidates:
    genotypes: Genotypes  # as stored
    sites: Sites
    sequence_names: dict[int, str]
    founder: Array  # of the fileset's samples
    human: bool
    haploid: bool
    like_plink: bool  # As `prune` must: the labels are trusted, and constant variants stay.

    def __len__(self) -> int:
        return len(self.genotypes)


def count_shards(candidates: Candidates) -> int:
    """Tasks for a pass over the variants. Known before QC, so that a whole run can be planned at once."""
    return -(-len(candidates) // chunk_rows(len(candidates.genotypes.kept)))


def group_sequences(candidates: Candidates) -> list[Array]:
    """The sequences of each task that needs them whole."""
    sequences, sizes = np.unique(candidates.sites.sequence, return_counts=True)
    group = (np.cumsum(sizes) - sizes) // _VARIANTS_PER_GROUP
    return np.split(sequences, 1 + np.flatnonzero(np.diff(group)))
