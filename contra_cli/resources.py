"""The cores and memory that this job may use, which on a cluster are not the node's."""

import math
import os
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
