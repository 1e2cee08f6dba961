"""Genotypes from a PLINK 1 .bed."""

import os
from itertools import pairwise
from pathlib import Path

import numpy as np

from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.inputs.packing import file_width
from contra_cli.inputs.text import opened

_MAGIC = b"\x6c\x1b\x01"
_SAMPLE_MAJOR = b"\x6c\x1b\x00"
_ROWS_A_CALL = 512  # With a gap after each, the 1,024 buffers that one preadv takes.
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
            start, size = file.read(len(_MAGIC)), os.fstat(file.fileno()).st_size
        expected = len(_MAGIC) + variant_count * self._width
        if start == _SAMPLE_MAJOR:
            raise InputError(f"{self._path} is a sample-major .bed; rewrite it with plink2 --make-bed.")
        if start != _MAGIC:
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
            ends = len(_MAGIC) + (indices + 1) * self._width - 1
            last_bytes = [os.pread(file.fileno(), 1, end)[0] for end in ends.tolist()]
        if any(byte >> 2 * (sample_count % 4) for byte in last_bytes):
            raise InputError(
                f"{self._path} has non-zero padding bits after its {sample_count} samples, so the .fam is "
                "probably 1 to 3 lines short; use the .fam that was written with it."
            )

    def read_into(self, indices: Array, rows: Array) -> None:
        """Scatter each stretch of nearby variants into its rows with one call; gaps go to a scrap buffer."""
        width = self._width
        order = np.argsort(indices, kind="stable")
        offsets = len(_MAGIC) + indices[order] * width
        gaps = np.diff(offsets, prepend=-1) - width
        is_start = (gaps < 0) | (gaps > _BYTES_READ_THROUGH)
        is_start[::_ROWS_A_CALL] = True
        gaps[is_start] = 0

        flat, scrap = rows.reshape(-1).data, memoryview(bytearray(_BYTES_READ_THROUGH))
        buffers = [flat[start : start + width] for start in (order * rows.shape[1]).tolist()]
        stride = 1
        if gaps.any():
            scraps = {gap: scrap[:gap] for gap in np.unique(gaps).tolist()}
            stride, targets, buffers = 2, buffers, buffers * 2
            buffers[0::2], buffers[1::2] = map(scraps.__getitem__, gaps.tolist()), targets

        places = offsets.tolist()
        with opened(self._path) as file:
            for start, stop in pairwise([*np.flatnonzero(is_start).tolist(), len(indices)]):
                count = os.preadv(file.fileno(), buffers[stride * start : stride * stop], places[start])
                if count != places[stop - 1] + width - places[start]:
                    raise InputError(f"{self._path} became shorter while it was read; restore it and rerun.")
