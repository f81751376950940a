"""The CPUs and memory of a container or a SLURM job."""

import os

import pytest

from sweep.core import allocation


@pytest.fixture(autouse=True)
def cgroup(tmp_path, monkeypatch):
    """A machine of 64 CPUs, outside any job, whose container's files are in the returned folder."""
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(allocation, "_CGROUP", tmp_path)
    (tmp_path / "cpu").mkdir()
    return tmp_path


@pytest.mark.parametrize(
    ("files", "cpus"),
    [
        ({"cpu.max": "max 100000"}, 64),
        ({"cpu.max": "350000 100000"}, 3),
        ({"cpu.max": "50000 100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
        ({"cpu/cpu.cfs_quota_us": "800000", "cpu/cpu.cfs_period_us": "100000"}, 8),
    ],
)
def test_a_container_s_quota_of_cpus(cgroup, files, cpus):
    for name, text in files.items():
        (cgroup / name).write_text(text)
    assert allocation.usable_cpus() == cpus


def test_a_slurm_job_s_share_of_its_node(cgroup):
    (cgroup / "memory.max").write_text(str(500 * 2**20))
    assert (allocation.slurm_memory_bytes(), allocation.memory_bytes()) == (None, 500 * 2**20)
    os.environ |= {"SLURM_CPUS_ON_NODE": "4", "SLURM_MEM_PER_CPU": "100"}
    assert (allocation.usable_cpus(), allocation.memory_bytes()) == (4, 400 * 2**20)
    os.environ |= {"SLURM_CPUS_PER_TASK": "2", "SLURM_MEM_PER_NODE": "300"}
    assert (allocation.usable_cpus(), allocation.memory_bytes()) == (2, 300 * 2**20)
