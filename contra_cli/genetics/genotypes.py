"""The genotypes under analysis: chosen samples and variants, read from the files as they are needed."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genetics.packed import SampleSubset, drop_heterozygotes, swap_alleles, words
from contra_cli.inputs.fileset import Fileset
from contra_cli.inputs.packing import padded_width

MALE, FEMALE = 1, 2


@dataclass(frozen=True)
class Genotypes:
    fileset: Fileset
    kept: Array  # a mask over the fileset's samples
    sexes: Array  # of the fileset's samples
    variants: Array  # indices into the fileset's variants
    swapped: Array  # for each variant, whether REF is counted in place of ALT
    male_haploid: Array  # for each variant, whether a male's heterozygous call is an error

    def __len__(self) -> int:
        return len(self.variants)

    @cached_property
    def n_samples(self) -> int:
        return int(self.kept.sum())

    @cached_property
    def sex(self) -> Array:
        return self.sexes[self.kept]

    @cached_property
    def _subset(self) -> SampleSubset | None:
        return None if self.kept.all() else SampleSubset(self.kept)

    def take(self, rows: Array | slice) -> "Genotypes":
        return replace(
            self,
            variants=self.variants[rows],
            swapped=self.swapped[rows],
            male_haploid=self.male_haploid[rows],
        )

    def read(self, rows: Array | slice) -> Array:
        packed = self.fileset.read(self.variants[rows])
        if self._subset:
            packed = self._subset(packed)
        if (haploid := self.male_haploid[rows]).any():
            drop_heterozygotes(packed, haploid, self.sex == MALE)
        swap_alleles(words(packed), self.swapped[rows])
        return packed

    @property
    def chunk_rows(self) -> int:
        return chunk_rows(len(self.kept))

    def chunks(self) -> list[slice]:
        return [
            slice(at, min(at + self.chunk_rows, len(self))) for at in range(0, len(self), self.chunk_rows)
        ]


def chunk_rows(n_samples: int) -> int:
    """Variants read at a time: enough to repay a product's lookup tables, in some 16 MB where that allows."""
    return int(np.clip(2**24 // padded_width(n_samples), 2048, 8192))
