"""One view of the genotypes, whatever their format and however many files hold them."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from contra_cli.arrays import Array
from contra_cli.genotypes.dosages import units
from contra_cli.genotypes.dosages.scratch import Scratch
from contra_cli.genotypes.pgen import PgenFile
from contra_cli.genotypes.twobit import packing, pandas_plink
from contra_cli.genotypes.twobit.packed import unpack
from contra_cli.genotypes.view import Genotypes
from contra_cli.inputs.chromosomes import ChromosomeSet, count_autosomes
from contra_cli.inputs.samples import Samples
from contra_cli.inputs.text import opened
from contra_cli.inputs.variants import (
    chromosome_names,
    variant_table,
    with_kinds,
)

_HASHED_BYTES = 2**24


@dataclass(frozen=True)
class Part:
    source: packing.GenotypeSource
    variant_count: int
    sample_order: Array | None = None
    """Where this file has each of the fileset's samples, if its order differs."""

    def read_into(self, indices: Array, rows: Array) -> None:
        self.source.read_into(indices, rows)
        if self.sample_order is not None:
            packing.reorder_samples(rows, self.sample_order)

    def read_dosages_into(self, indices: Array, rows: Array) -> None:
        if isinstance(self.source, PgenFile):
            self.source.read_dosages_into(indices, rows)
        else:
            calls = np.zeros((len(rows), packing.padded_width(rows.shape[1])), np.uint8)
            self.source.read_into(indices, calls)
            rows[:] = units.OF_CALLS[unpack(calls, rows.shape[1])]
        if self.sample_order is not None:
            rows[:] = rows.take(self.sample_order, axis=1)


class Fileset:
    """Samples, variants in file order, and their genotypes."""

    def __init__(
        self,
        samples: Samples,
        variants: pd.DataFrame,
        declared: ChromosomeSet,
        paths: list[Path],
        parts: list[Part],
    ) -> None:
        self.samples = samples
        self.autosomes = count_autosomes(chromosome_names(variants), declared.autosomes)
        self.haploid = declared.haploid
        self.variants = with_kinds(variants, self.autosomes)
        self.paths = paths
        self.has_dosages = any(isinstance(own.source, PgenFile) and own.source.has_dosages for own in parts)
        self._parts = parts
        self._scratch: Scratch | None = None
        self._fingerprint: list[str] | None = None
        self._starts = np.cumsum([0, *(part.variant_count for part in parts)])

    @property
    def human(self) -> bool:
        return self.autosomes is None

    def with_autosomes(self, count: int) -> Fileset:
        declared = ChromosomeSet(count, self.haploid)
        return Fileset(self.samples, self.variants, declared, self.paths, self._parts)

    def as_stored(self, variants: Array, samples: Array | None = None) -> Genotypes:
        kept = np.ones(len(self.samples), bool) if samples is None else samples
        return Genotypes.as_stored(self, kept, self.samples.sex, variants)

    def fingerprint(self) -> list[str]:
        if self._fingerprint is None:
            self._fingerprint = [file_fingerprint(path) for path in self.paths]
        return self._fingerprint

    def read(self, indices: Array) -> Array:
        """New rows of two-bit codes, padded as missing to a multiple of 64 samples. Thread-safe."""
        rows = np.empty((len(indices), packing.padded_width(len(self.samples))), np.uint8)
        self._gather(indices, rows, Part.read_into)
        packing.mark_padding_missing(rows, len(self.samples))
        return rows

    def read_dosages(self, indices: Array) -> Array:
        """New rows in `units`. Thread-safe."""
        rows = np.empty((len(indices), len(self.samples)), np.uint16)
        self._gather(indices, rows, Part.read_dosages_into)
        if self._scratch:
            self._scratch.note(indices, rows)
        return rows

    def use_scratch(self, folder: Path) -> None:
        self._scratch = Scratch(folder, len(self.variants), len(self.samples))

    def recall_nearest(self, indices: Array) -> Array | None:
        return self._scratch.recall(indices) if self._scratch else None

    def _gather(self, indices: Array, rows: Array, read_into: Callable[[Part, Array, Array], None]) -> None:
        indices = np.asarray(indices, np.int64)
        if not len(indices):
            return
        if indices.min() < 0 or indices.max() >= self._starts[-1]:
            raise IndexError("variant index out of range")
        if len(self._parts) == 1:
            return read_into(self._parts[0], indices, rows)
        owners = np.searchsorted(self._starts, indices, side="right") - 1
        for owner in np.unique(owners).tolist():
            places = np.flatnonzero(owners == owner)
            together = places[-1] - places[0] + 1 == len(places)
            target = rows[places[0] : places[-1] + 1] if together else rows[places]
            read_into(self._parts[owner], indices[places] - self._starts[owner], target)
            if not together:
                rows[places] = target


def file_fingerprint(path: Path) -> str:
    """A small file by its content. A large one also by place, size and times, which no edit can keep."""
    with opened(path) as file:
        digest = hashlib.sha256(file.read(_HASHED_BYTES))
    if (status := path.stat()).st_size > _HASHED_BYTES:
        digest.update(f"{path.resolve()} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}".encode())
    return digest.hexdigest()


def from_pandas_plink(array: Any, chr_set: int | None = None) -> Fileset:
    """Wrap the result of `read_plink1_bin`, read with its default `ref="a1"`."""
    pandas_plink.check_array(array)
    samples = pandas_plink.array_samples(array)
    variants = variant_table([pandas_plink.array_variants(array)])
    part = Part(pandas_plink.PackedArray(array), len(variants))
    return Fileset(samples, variants, ChromosomeSet(chr_set), [], [part])
