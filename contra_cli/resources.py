"""The cores and memory that this job may use, which on a cluster are not the node's, and their use."""

import atexit
import ctypes
import gc
import math
import os
import platform
import sys
from collections.abc import Iterator
from pathlib import Path

CGROUP_ROOT = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")


def _cgroup_values(controller: str, name: str) -> Iterator[list[str]]:
    """A control file's words, for this process's cgroup and each ancestor. Version 2 has controller ''."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []:
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            for folder in (group, *group.parents):
                file = CGROUP_ROOT / controller / folder / name
                if os.access(file, os.R_OK):
                    yield file.read_text().split()


def _slurm(name: str) -> list[int]:
    value = os.environ.get(name, "")
    return [int(value)] if value.isdigit() and int(value) else []


def usable_cores() -> int:
    """The least of the affinity mask, the cgroup quota and SLURM's allocation."""
    affinity = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    version_1 = zip(
        *(_cgroup_values("cpu", f"cpu.cfs_{part}_us") for part in ("quota", "period")), strict=False
    )
    quotas = [*_cgroup_values("", "cpu.max"), *(quota + period for quota, period in version_1)]
    shares = [math.ceil(int(quota) / int(period)) for quota, period in quotas if quota.isdigit()]
    return min([affinity, *shares, *_slurm("SLURM_CPUS_PER_TASK")])


def usable_memory_mb() -> int:
    """The least of the node's memory, the cgroup limit and SLURM's allocation."""
    limits = [*_cgroup_values("", "memory.max"), *_cgroup_values("memory", "memory.limit_in_bytes")]
    sizes = [int(words[0]) for words in limits if words[0].isdigit()]
    sizes.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    cores = (_slurm("SLURM_CPUS_ON_NODE") or _slurm("SLURM_CPUS_PER_TASK") or [1])[0]
    granted = [*_slurm("SLURM_MEM_PER_NODE"), *(size * cores for size in _slurm("SLURM_MEM_PER_CPU"))]
    return min([min(sizes) >> 20, *granted])


def tune_process() -> None:
    """For a process that is ours alone."""
    # Sweeping the libraries' objects, as they are imported and again at exit, costs half a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    sys.setswitchinterval(1e-4)  # Threads between two kernels should not wait 5 ms for one that draws.
    if platform.libc_ver()[0] == "glibc":  # Reuse one chunk's arrays: fresh pages cost a tenth of a run.
        trim_threshold, mmap_threshold = -1, -3  # The option codes of malloc.h.
        ctypes.CDLL(None).mallopt(trim_threshold, 128 * 2**20)
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 * 2**20)
