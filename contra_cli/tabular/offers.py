"""Columns that a forward search may take, held in blocks so that a large one is never copied."""

from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array
from contra_cli.tabular.groups import Groups


@dataclass(frozen=True, eq=False)
class Candidates:
    blocks: list[Array]
    places: Array  # of those on offer, among the blocks' columns
    sizes: Array  # their sums of squares
    correlations: Array  # within groups

    @classmethod
    def of(cls, block: Array, groups: Groups) -> Candidates:
        sizes = np.einsum("ij,ij->j", block, block)
        return cls([block], np.arange(block.shape[1]), sizes, groups.correlations(block))

    def __len__(self) -> int:
        return len(self.places)

    def __add__(self, other: Candidates) -> Candidates:
        width = sum(block.shape[1] for block in self.blocks)
        return Candidates(
            self.blocks + other.blocks,
            np.r_[self.places, width + other.places],
            np.r_[self.sizes, other.sizes],
            np.r_[self.correlations, other.correlations],
        )

    def where(self, wanted: Array) -> Candidates:
        return Candidates(self.blocks, self.places[wanted], self.sizes[wanted], self.correlations[wanted])

    def products(self, rows: Array) -> Array:
        return np.concatenate([rows @ block for block in self.blocks], axis=-1)[..., self.places]

    def column(self, number: int) -> Array:
        starts = np.cumsum([0, *(block.shape[1] for block in self.blocks)])
        own = starts.searchsorted(self.places[number], "right") - 1
        return self.blocks[own][:, self.places[number] - starts[own]]
