"""The genotypes under analysis: chosen samples and variants, read from the files as they are needed."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from contra_cli.arrays import Array, runs
from contra_cli.genotypes.chunk import Chunk
from contra_cli.genotypes.dosages import units
from contra_cli.genotypes.dosages.dosage_chunk import MOST_HELD, DosageChunk
from contra_cli.genotypes.twobit.packed import SampleSubset, drop_heterozygotes, pack, swap_alleles, words
from contra_cli.genotypes.twobit.packed_chunk import PackedChunk
from contra_cli.genotypes.twobit.packing import padded_width
from contra_cli.observations import MALE

_SUBSET_AT_ONCE = 2**20  # Chosen: dosages.


class Source(Protocol):
    has_dosages: bool

    def read(self, indices: Array) -> Array:
        """New rows of two-bit codes for all its samples. A doubtful dosage is missing. Thread-safe."""

    def read_dosages(self, indices: Array) -> Array:
        """New rows in `units`. Thread-safe."""

    def recall_nearest(self, indices: Array) -> Array | None:
        """As `read`, of the calls nearest to the dosages, if those are at hand."""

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
    has_dosages: bool = False
    rounds: bool = False  # whether those are read as the nearest calls

    @classmethod
    def as_stored(cls, source: Source, kept: Array, sexes: Array, variants: Array) -> Genotypes:
        """Counting ALT, and with every heterozygous call."""
        untouched = np.zeros(len(variants), bool)
        return cls(
            source,
            kept,
            sexes,
            variants,
            swapped=untouched,
            male_haploid=untouched,
            has_dosages=source.has_dosages,
        )

    def __len__(self) -> int:
        return len(self.variants)

    @cached_property
    def n_samples(self) -> int:
        return int(self.kept.sum())

    @cached_property
    def sex(self) -> Array:
        return self.sexes[self.kept]

    @cached_property
    def _males(self) -> Array:
        return self.sex == MALE

    @cached_property
    def _subset(self) -> SampleSubset | None:
        return None if self.kept.all() else SampleSubset(self.kept)

    def take(self, rows: Array | slice) -> Genotypes:
        return replace(
            self,
            variants=self.variants[rows],
            swapped=self.swapped[rows],
            male_haploid=self.male_haploid[rows],
        )

    def as_called(self) -> Genotypes:
        """The files' own hard calls."""
        return replace(self, has_dosages=False)

    def _read_dosages(self, rows: Array) -> Array:
        variants = self.variants[rows]
        if self._subset:  # The source may have far more samples, so it is read a little at a time.
            found = np.empty((len(rows), self.n_samples), np.uint16)
            for own in runs(len(rows), _SUBSET_AT_ONCE // len(self.kept)):
                self.source.read_dosages(variants[own]).compress(self.kept, axis=1, out=found[own])
        else:
            found = self.source.read_dosages(variants)
        units.recount(found, self.swapped[rows], self.male_haploid[rows], self._males)
        return found

    def _recall_nearest(self, rows: Array) -> PackedChunk | None:
        if self.male_haploid[rows].any():  # Only its dosage says whether a male's call of one is missing.
            return None
        packed = self.source.recall_nearest(self.variants[rows])
        return None if packed is None else self._recounted(packed, rows)

    def _recounted(self, packed: Array, rows: Array | slice) -> PackedChunk:
        if self._subset:
            packed = self._subset(packed)
        if (haploid := self.male_haploid[rows]).any():
            drop_heterozygotes(packed, haploid, self._males)
        swap_alleles(words(packed), self.swapped[rows])
        return PackedChunk(packed, self.n_samples)

    def read(self, rows: Array | slice) -> Chunk:
        if not self.has_dosages:
            return self._recounted(self.source.read(self.variants[rows]), rows)
        own = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows
        own = np.flatnonzero(own) if own.dtype == bool else own
        chunk = DosageChunk(
            lambda chosen: self._read_dosages(own[chosen]),
            len(own),
            self.n_samples,
            recall=lambda: self._recall_nearest(own),
        )
        return chunk.nearest_calls() if self.rounds else chunk

    @property
    def row_bytes(self) -> int:
        return 2 * self.n_samples if self.has_dosages else variant_bytes(self.n_samples)

    @property
    def chunk_rows(self) -> int:
        return chunk_rows(len(self.kept))

    def chunks(self) -> list[slice]:
        return runs(len(self), self.chunk_rows)


def chunk_of(calls: Array) -> Chunk:
    """From a (variants, samples) array of calls."""
    return PackedChunk(pack(calls), calls.shape[1])


def variant_bytes(n_samples: int) -> int:
    """What one variant takes in a chunk."""
    return padded_width(n_samples)


def dosage_bytes(n_variants: int, n_samples: int) -> int:
    """The most that a chunk of dosages holds beside its calls."""
    return 2 * min(n_variants * n_samples, MOST_HELD)


def chunk_rows(n_samples: int) -> int:
    """Variants read at a time: enough to repay a product's lookup tables, in some 16 MB where that allows."""
    return int(np.clip(2**24 // variant_bytes(n_samples), 2048, 8192))
