"""The decorators that compile kernels, and their cache on disk."""

import hashlib
import pickle
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize
from numba.core.runtime import rtsys

from contra_cli.source import source_digest

# Sums may be reordered into vector lanes, but NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "no_cfunc_wrapper": True,  # It would take a tenth of the time to compile.
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _source_version() -> str:
    """A kernel's code includes the kernels and constants that it takes from other files."""
    return _digest(f"{numba.__version__} {source_digest()}".encode())


_VERSION = _source_version()


class _KernelFiles:
    """A file for each compiled form of a kernel, named for all that it depends on.

    It replaces numba's index of numbered files, which is written before the file that it names. After a
    failed write, or a race between nodes, that index points at old code or at another CPU's.
    """

    def __init__(self, folder: Path, name: str) -> None:
        self.folder, self.name = folder, name

    def _path(self, key: object) -> Path:
        """numba's key holds the argument types and the CPU's model and features."""
        form = _digest(repr((key, sys.implementation.cache_tag)).encode())
        return self.folder / f"{_VERSION}.{self.name}.{form}.nbc"

    def load(self, key: object) -> Any:
        checksum, _, content = self._path(key).read_bytes().partition(b"\n")
        if checksum.decode() != _digest(content):  # Damaged machine code would crash, not raise.
            return None
        saved_key, code = pickle.loads(content)
        return code if saved_key == key else None

    def save(self, key: object, code: Any) -> None:
        if _source_version() != _VERSION:  # Upgraded while running: this code may be of either version.
            return
        for file in self.folder.glob("*.nb[ci]*"):
            if not file.name.startswith(_VERSION):
                with suppress(OSError):
                    file.unlink()
        path, content = self._path(key), serialize.dumps((key, code))
        temporary = path.with_name(f"{path.name}.{uuid.uuid4().hex}")
        try:
            temporary.write_bytes(_digest(content).encode() + b"\n" + content)
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)


class _Cache(caching.FunctionCache):
    """It only saves time, so whatever goes wrong with it costs a compilation and no more."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _KernelFiles(Path(self.cache_path), self._impl.filename_base)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """numba would first import all that it can compile, which takes a third of a second."""
        with suppress(Exception):
            rtsys.initialize(target_context)
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def kernel[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compile without the GIL, caching on disk where numba finds a writable folder."""
    compiled = numba.njit(**_OPTIONS, **options)(function)
    with suppress(RuntimeError, OSError):  # Both the install and the home folder are read-only.
        compiled._cache = _Cache(function)
    return compiled


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel for the inner loops of others, where a call would prevent vector instructions."""
    return kernel(function, forceinline=True)
