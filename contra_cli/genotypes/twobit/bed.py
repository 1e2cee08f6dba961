"""Genotypes from a PLINK 1 .bed."""

import os
from itertools import pairwise
from pathlib import Path

import numpy as np

from contra_cli.arrays import Array, within
from contra_cli.errors import InputError
from contra_cli.genotypes.twobit.packing import file_width
from contra_cli.inputs.text import opened
from contra_cli.jit import kernel

MAGIC = b"\x6c\x1b\x01"
_SAMPLE_MAJOR = b"\x6c\x1b\x00"
_BUFFER_BYTES = 1 << 20
_BYTES_READ_THROUGH = 1 << 14  # Copying a shorter gap costs less than another call.
_PADDING_CHECKS = 256


class BedFile:
    def __init__(self, path: Path, sample_count: int, variant_count: int) -> None:
        self._path = path
        self._width = file_width(sample_count)
        self._check_shape(sample_count, variant_count)
        self._check_padding(sample_count, variant_count)

    def _check_shape(self, sample_count: int, variant_count: int) -> None:
        with opened(self._path) as file:
            start, size = file.read(len(MAGIC)), os.fstat(file.fileno()).st_size
        expected = len(MAGIC) + variant_count * self._width
        if start == _SAMPLE_MAJOR:
            raise InputError(f"{self._path} is a sample-major .bed; rewrite it with plink2 --make-bed.")
        if start != MAGIC:
            raise InputError(
                f"{self._path} ({size} bytes, {expected} expected) does not start with 6c 1b 01, so it is no "
                "PLINK .bed; write it with plink2 --make-bed."
            )
        if size != expected:
            raise InputError(
                f"{self._path} has {size} bytes, but {variant_count} variants and {sample_count} samples "
                f"need {expected}; check that the .bed is whole, and that the .bim and .fam belong to it."
            )

    def _check_padding(self, sample_count: int, variant_count: int) -> None:
        """A .fam up to three lines short leaves the size as it is; only the spare bits show it."""
        if sample_count % 4 == 0:
            return
        indices = np.unique(np.linspace(0, variant_count - 1, _PADDING_CHECKS).astype(np.int64))
        with opened(self._path) as file:
            ends = len(MAGIC) + (indices + 1) * self._width - 1
            last_bytes = [os.pread(file.fileno(), 1, end)[0] for end in ends.tolist()]
        if any(byte >> 2 * (sample_count % 4) for byte in last_bytes):
            raise InputError(
                f"{self._path} has non-zero padding bits after its {sample_count} samples, so the .fam is "
                "probably 1 to 3 lines short; use the .fam that was written with it."
            )

    def read_into(self, indices: Array, rows: Array) -> None:
        with opened(self._path) as file:
            if not read_rows(file.fileno(), len(MAGIC), self._width, indices, rows):
                raise InputError(f"{self._path} became shorter while it was read; restore it and rerun.")


def read_rows(descriptor: int, first_byte: int, width: int, indices: Array, rows: Array) -> bool:
    """Read each stretch of nearby rows with one call, through a buffer that stays in the cache.

    Returns whether the file held them all.
    """
    order = np.argsort(indices, kind="stable")
    wanted = indices[order]
    buffer = np.empty((max(1, _BUFFER_BYTES // width), width), np.uint8)
    steps = np.diff(wanted, prepend=wanted[:1] - 1)
    jumps = (steps - 1) * width > _BYTES_READ_THROUGH
    places = np.cumsum(np.where(jumps, 1, steps)) - 1  # if the stretches lay end to end
    fills, places = np.divmod(places, len(buffer))
    refills = np.diff(fills, prepend=-1) > 0
    starts = np.flatnonzero(jumps | refills)
    stretches = np.c_[wanted[starts], places[starts], np.maximum.reduceat(places, starts) + 1]
    for begin, end in pairwise([*np.flatnonzero(refills).tolist(), len(wanted)]):
        for row, low, high in stretches[within(starts, begin, end)].tolist():
            if (
                os.preadv(descriptor, [buffer[low:high].data], first_byte + row * width)
                != (high - low) * width
            ):
                return False
        _copy_rows(buffer, places[begin:end], rows, order[begin:end])
    return True


@kernel
def _copy_rows(source: Array, places: Array, target: Array, rows: Array) -> None:
    for k in range(len(rows)):
        old, new = source[places[k]], target[rows[k]]
        for b in range(len(old)):
            new[b] = old[b]
