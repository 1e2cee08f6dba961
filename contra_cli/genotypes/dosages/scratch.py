"""The nearest calls of the dosages that a process has read, which are many times faster to read again."""

import os
import shutil
import tempfile
import threading
import weakref
from contextlib import suppress
from pathlib import Path

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genotypes.dosages import units
from contra_cli.genotypes.twobit.bed import read_rows
from contra_cli.genotypes.twobit.packing import padded_width

# Chosen:
_MOST_BYTES = 2**35  # A biobank goes without.
_SHARE_OF_FREE = 0.1


class Scratch:
    """A file without a name, which ends with the process. It only saves time, so a failure just stops it."""

    def __init__(self, folder: Path, n_variants: int, n_samples: int) -> None:
        self._folder = folder
        self._width = padded_width(n_samples)
        self._is_held = np.zeros(n_variants, bool)
        self._lock = threading.Lock()
        self._is_tried = False
        self._descriptor: int | None = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """Other processes go without, as each would take its own share of the disk."""
        return type(None), ()

    def _open(self) -> int | None:
        """At the first use, by when a run has made its folder."""
        with self._lock, suppress(OSError):
            if not self._is_tried:
                self._is_tried = True
                room = min(_MOST_BYTES, _SHARE_OF_FREE * shutil.disk_usage(self._folder).free)
                if self._width * len(self._is_held) <= room:
                    with tempfile.TemporaryFile(dir=self._folder, prefix=".", suffix=".partial") as file:
                        self._descriptor = os.dup(file.fileno())
                    weakref.finalize(self, os.close, self._descriptor)
        return self._descriptor

    def note(self, indices: Array, dosages: Array) -> None:
        if self._is_held[indices].all() or (descriptor := self._open()) is None:
            return
        calls = units.nearest_calls(dosages)
        with suppress(OSError):
            for run in np.split(np.arange(len(indices)), 1 + np.flatnonzero(np.diff(indices) != 1)):
                written = os.pwrite(descriptor, calls[run].data, int(indices[run[0]]) * self._width)
                self._is_held[indices[run[: written // self._width]]] = True

    def recall(self, indices: Array) -> Array | None:
        """New rows of two-bit codes, if all are held."""
        if self._descriptor is None or not len(indices) or not self._is_held[indices].all():
            return None
        rows = np.empty((len(indices), self._width), np.uint8)
        return rows if read_rows(self._descriptor, 0, self._width, indices, rows) else None
