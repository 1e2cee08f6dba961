"""The genotypes under analysis: chosen samples and variants, read from the files as they are needed."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genotypes.chunk import Chunk
from contra_cli.genotypes.twobit.packed import SampleSubset, drop_heterozygotes, pack, swap_alleles, words
from contra_cli.genotypes.twobit.packed_chunk import PackedChunk
from contra_cli.genotypes.twobit.packing import padded_width
from contra_cli.observations import MALE


class Source(Protocol):
    def read(self, indices: Array) -> Array:
        """New rows of two-bit codes for all its samples. Thread-safe."""

    def fingerprint(self) -> object:
        """Differs whenever the genotypes do."""


@dataclass(frozen=True)
class Genotypes:
    source: Source
    kept: Array  # a mask over the source's samples
    sexes: Array  # of the source's samples
    variants: Array  # indices into the source's variants
    swapped: Array  # for each variant, whether REF is counted in place of ALT
    male_haploid: Array  # for each variant, whether a male's heterozygous call is an error

    @classmethod
    def as_stored(cls, source: Source, kept: Array, sexes: Array, variants: Array) -> "Genotypes":
        """Counting ALT, and with every heterozygous call."""
        untouched = np.zeros(len(variants), bool)
        return cls(source, kept, sexes, variants, swapped=untouched, male_haploid=untouched)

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

    def read(self, rows: Array | slice) -> Chunk:
        packed = self.source.read(self.variants[rows])
        if self._subset:
            packed = self._subset(packed)
        if (haploid := self.male_haploid[rows]).any():
            drop_heterozygotes(packed, haploid, self.sex == MALE)
        swap_alleles(words(packed), self.swapped[rows])
        return PackedChunk(packed, self.n_samples)

    @property
    def chunk_rows(self) -> int:
        return chunk_rows(len(self.kept))

    def chunks(self) -> list[slice]:
        return [
            slice(at, min(at + self.chunk_rows, len(self))) for at in range(0, len(self), self.chunk_rows)
        ]


def chunk_of(calls: Array) -> Chunk:
    """From a (variants, samples) array of calls."""
    return PackedChunk(pack(calls), calls.shape[1])


def variant_bytes(n_samples: int) -> int:
    """What one variant takes in a chunk."""
    return padded_width(n_samples)


def chunk_rows(n_samples: int) -> int:
    """Variants read at a time: enough to repay a product's lookup tables, in some 16 MB where that allows."""
    return int(np.clip(2**24 // variant_bytes(n_samples), 2048, 8192))
