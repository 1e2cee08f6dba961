"""Hard calls from a PLINK 2 .pgen."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pgenlib

from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.genotypes.twobit.packing import batches, file_width, pack_alt_counts
from contra_cli.inputs.text import opened

log = logging.getLogger(__name__)

_DOSAGE_CHECKS = 64
# A reader keeps state, so each thread has its own: for one file at a time, to keep few files open.
_latest = threading.local()


class PgenFile:
    def __init__(self, path: Path, sample_count: int, allele_counts: Array) -> None:
        self._path = path
        self._sample_count, self._variant_count = sample_count, len(allele_counts)
        self._check_shape(self._variant_count)
        multiallelic = (allele_counts > 2).any()
        self._offsets = np.append(0, np.cumsum(allele_counts)).astype(np.uintp) if multiallelic else None
        with self._reading() as reader:
            reader.read(self._variant_count - 1, np.empty(sample_count, np.int8))  # Fails if cut short.
            self._explain_dosages(reader, np.flatnonzero(allele_counts == 2))

    def _check_shape(self, variant_count: int) -> None:
        with opened(self._path) as file:
            header = file.read(11)
        if header[:2] != b"\x6c\x1b" or len(header) < 11 or header[2] < 2:
            raise InputError(f"{self._path} is no PLINK 2 .pgen; write it with plink2 --make-pgen.")
        variants, samples = np.frombuffer(header, "<u4", offset=3).tolist()
        if (variants, samples) != (variant_count, self._sample_count):
            raise InputError(
                f"{self._path} holds {variants} variants and {samples} samples, but its .pvar and .psam list "
                f"{variant_count} and {self._sample_count}; use the files that were written with it."
            )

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

    def _explain_dosages(self, reader: pgenlib.PgenReader, biallelic: Array) -> None:
        dosages = np.empty(self._sample_count, np.float32)
        for index in biallelic[:: len(biallelic) // _DOSAGE_CHECKS + 1].tolist():
            reader.read_dosages(index, dosages)
            if (dosages != np.round(dosages)).any():
                log.info(
                    "%s has dosages. Only its hard calls are used: an uncertain dosage is missing, "
                    "and counts towards --geno. plink2 --hard-call-threshold 0.49 --make-pgen calls more.",
                    self._path,
                )
                return

    def read_into(self, indices: Array, rows: Array) -> None:
        for batch in batches(len(indices), self._sample_count):
            wanted = indices[batch].astype(np.uint32)
            counts = np.empty((len(wanted), self._sample_count), np.int8)
            with self._reading() as reader:
                reader.read_list(wanted, counts)
            rows[batch, : file_width(self._sample_count)] = pack_alt_counts(counts)
