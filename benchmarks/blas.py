"""A peer on a slow BLAS makes any comparison with it wrong, so the benchmarks refuse one."""

import os
import re
import subprocess
import sys
from pathlib import Path

from threadpoolctl import threadpool_info

_GENERIC = re.compile(r"lib(c?blas|lapack)\.so")
_TUNED = re.compile("openblas|mkl|blis|flexiblas")
_FORCED_KERNELS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def slow_libraries(loader_trace: str) -> list[Path]:
    """Debian's programs ask for a generic name, which a link leads to whichever BLAS is installed."""
    loaded = [Path(path).resolve() for path in re.findall(r"calling init: (/.*)", loader_trace)]
    return [path for path in loaded if _GENERIC.match(path.name) and not _TUNED.search(str(path))]


def require_fast_blas(*programs: str) -> None:
    """Also lets OpenBLAS choose its own kernels in every command that is timed."""
    for name in _FORCED_KERNELS:
        os.environ.pop(name, None)
    for program in programs:
        traced = subprocess.run(
            [program, "--version"], env=os.environ | {"LD_DEBUG": "files"}, capture_output=True, text=True
        )
        if slow := slow_libraries(traced.stderr):
            sys.exit(f"{program} would run on the reference BLAS, {slow[0]}; install libopenblas0.")
    import numpy  # noqa: F401 (it loads the BLAS that the Python peers use)

    if not any(library["user_api"] == "blas" for library in threadpool_info()):
        sys.exit("numpy has no tuned BLAS; install it from a wheel.")
