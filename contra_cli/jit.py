"""The decorators that compile kernels."""

from collections.abc import Callable
from typing import Any

import numba

# Sums may be reordered into vector lanes, but NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "no_cfunc_wrapper": True,  # It would take a tenth of the time to compile.
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
}


def kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile without the GIL, caching on disk where numba finds a writable folder.

    numba keys its cache by CPU model and features, so mixed nodes can share one install.
    """
    try:
        return numba.njit(cache=True, **_OPTIONS, **options)(function)
    except RuntimeError:  # Both the install and the home folder are read-only.
        return numba.njit(**_OPTIONS, **options)(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel for the inner loops of others, where a call would prevent vector instructions."""
    return kernel(function, forceinline=True)
