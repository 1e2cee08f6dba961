"""Hard calls and dosages from a PLINK 2 .pgen."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path

import numpy as np
import pgenlib

from contra_cli.arrays import Array, runs
from contra_cli.errors import InputError
from contra_cli.genotypes.dosages import units
from contra_cli.genotypes.twobit.packing import batches, file_width, pack_alt_counts
from contra_cli.inputs.text import opened

# Cited, from the format's specification:
_HARD_CALL_MODE, _STANDARD_MODE = 0x02, 0x10
_BLOCK = 2**16  # variants
_DOSAGE_BITS = 0x60  # of a record's type
_AT_ONCE = 2**17  # Chosen: dosages, whose floats then stay in the cache.
# A reader keeps state, so each thread has its own: for one file at a time, to keep few files open.
_latest = threading.local()


class PgenFile:
    def __init__(self, path: Path, sample_count: int, allele_counts: Array) -> None:
        self._path = path
        self._sample_count, self._variant_count = sample_count, len(allele_counts)
        with opened(path) as file:
            self.has_dosages = _lists_dosages(file, self._check_shape(file.read(11)), self._variant_count)
        multiallelic = (allele_counts > 2).any()
        self._offsets = np.append(0, np.cumsum(allele_counts)).astype(np.uintp) if multiallelic else None
        with self._reading() as reader:  # Fails if cut short.
            reader.read_dosages(self._variant_count - 1, np.empty(sample_count, np.float32))

    def _check_shape(self, header: bytes) -> int:
        """Returns its storage mode."""
        if header[:2] != b"\x6c\x1b" or len(header) < 11 or header[2] < 2:
            raise InputError(f"{self._path} is no PLINK 2 .pgen; write it with plink2 --make-pgen.")
        variants, samples = np.frombuffer(header, "<u4", offset=3).tolist()
        if (variants, samples) != (self._variant_count, self._sample_count):
            raise InputError(
                f"{self._path} holds {variants} variants and {samples} samples, but its .pvar and .psam list "
                f"{self._variant_count} and {self._sample_count}; use the files that were written with it."
            )
        return header[2]

    @contextmanager
    def _reading(self) -> Iterator[pgenlib.PgenReader]:
        try:
            if getattr(_latest, "file", None) is not self:
                _latest.reader = pgenlib.PgenReader(
                    os.fsencode(self._path),
                    raw_sample_ct=self._sample_count,
                    variant_ct=self._variant_count,
                    allele_idx_offsets=self._offsets,
                )
                _latest.file = self
            yield _latest.reader
        except RuntimeError as error:
            cause = " ".join(str(error).split())
            raise InputError(
                f"{self._path} cannot be read ({cause}); check it with plink2 --validate."
            ) from None

    def read_into(self, indices: Array, rows: Array, allele: int = 1) -> None:
        for batch in batches(len(indices), self._sample_count):
            wanted = indices[batch].astype(np.uint32)
            counts = np.empty((len(wanted), self._sample_count), np.int8)
            with self._reading() as reader:
                reader.read_list(wanted, counts, allele)
            rows[batch, : file_width(self._sample_count)] = pack_alt_counts(counts)

    def read_dosages_into(self, indices: Array, rows: Array) -> None:
        wanted = indices.astype(np.uint32)
        with self._reading() as reader:
            for own in runs(len(rows), _AT_ONCE // self._sample_count):
                floats = np.empty(rows[own].shape, np.float32)
                reader.read_dosages_list(wanted[own], floats)
                units.from_floats(floats, rows[own])


def _lists_dosages(file: BufferedReader, mode: int, n_variants: int) -> bool:
    """By the records' types, which follow the header's first 11 bytes. In a rarer mode, it may."""
    if mode != _STANDARD_MODE:
        return mode != _HARD_CALL_MODE
    control = int.from_bytes(file.read(1))
    if not control & 4:  # Types of four bits have no room to say so.
        return False
    file.seek(8 * -(-n_variants // _BLOCK), os.SEEK_CUR)
    for start in range(0, n_variants, _BLOCK):
        count = min(_BLOCK, n_variants - start)
        if (np.frombuffer(file.read(count), np.uint8) & _DOSAGE_BITS).any():
            return True
        lengths_and_allele_counts = count * (1 + (control & 3) + (control >> 4 & 3))
        file.seek(lengths_and_allele_counts + (control >> 6 == 3) * -(-count // 8), os.SEEK_CUR)
    return False


@dataclass(frozen=True, eq=False)
class LaterAllele:
    """The second, or a later, ALT of the records that have one."""

    file: PgenFile
    records: Array
    allele: int

    def read_into(self, indices: Array, rows: Array) -> None:
        self.file.read_into(self.records[indices], rows, self.allele)
