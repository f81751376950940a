"""The CPUs and memory that this process may use, which can be less than the machine has."""

import os
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")


def _cgroup_numbers(*names: str) -> list[int]:
    """Return the numbers in these files of the container. No limit is written as `max` or -1."""
    texts = [path.read_text() for name in names if (path := _CGROUP / name).is_file()]
    return [int(word) for text in texts for word in text.split() if word.isdecimal()]


def _slurm_number(name: str) -> int:
    """Return a figure of the SLURM job that this process is part of, or 0 if there is none."""
    return int(os.environ.get(f"SLURM_{name}") or 0)


def usable_cpus() -> int:
    """Return the number of CPUs within this process's affinity, container and SLURM job."""
    limits = [os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    match _cgroup_numbers("cpu.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"):
        case [quota, period]:
            limits.append(quota // period)
    if allocated := _slurm_number("CPUS_PER_TASK") or _slurm_number("CPUS_ON_NODE"):
        limits.append(allocated)
    return max(1, min(limits))


def slurm_memory_bytes() -> int | None:
    """Return the memory that a SLURM job has on this node, or None if nothing limits it."""
    by_cpu = _slurm_number("MEM_PER_CPU") * _slurm_number("CPUS_ON_NODE")
    return 2**20 * (_slurm_number("MEM_PER_NODE") or by_cpu) or None


def memory_bytes() -> int:
    """Return the machine's memory, or the limit of the container or SLURM job if that is less."""
    import psutil

    limits = _cgroup_numbers("memory.max", "memory/memory.limit_in_bytes")
    total = psutil.virtual_memory().total
    return min(total, slurm_memory_bytes() or total, *limits)
