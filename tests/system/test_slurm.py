"""`deploy/slurm.sh` under Debian's SLURM, on two nodes."""

import os
import time

import pytest

from support import ROOT, assert_same_tables, finish, wait_until
from sweep.results.folder import ResultsFolder

SETTINGS = """
ClusterName=test
SlurmctldHost=host1(10.77.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation=/mnt/state
SlurmdSpoolDir=/mnt
SlurmctldPidFile=/mnt/slurmctld.pid
SlurmdPidFile=/mnt/slurmd.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd-%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
TaskProlog={folder}/prolog
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
KillWait=5
NodeName=host[1-2] NodeAddr=10.77.0.[1-2] CPUs=2 RealMemory=4000
PartitionName=all Nodes=ALL Default=YES
"""
# The second node starts its task only once this file is there.
PROLOG = """#!/bin/bash
until [[ $SLURMD_NODENAME = host1 || -e {folder}/awake ]]; do sleep 0.2; done
"""
CONFIG = """task = "model.py:draw"
graphs.g.sbm = { sizes = [9], coupling = [[3]] }
grid.x = { from = 1, to = 40, count = 40 }"""
# The last cells are held back, so that the first attempt cannot end before it is requeued.
MODEL = """import os, time
def draw(graph, rng, *, x: float):
    if "SLURM_JOB_ID" in os.environ:
        time.sleep(600 if x > 30 and "SLURM_RESTART_COUNT" not in os.environ else 0.3)
    return {"y": x + rng.random()}"""


@pytest.fixture
def slurm(cluster, tmp_path_factory):
    """Starts SLURM on two hosts, and returns the folder of its settings and logs."""
    folder = tmp_path_factory.mktemp("slurm")
    (folder / "slurm.conf").write_text(SETTINGS.format(folder=folder))
    # It uses no cgroups here, but would fail in looking for them.
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    (folder / "prolog").write_text(PROLOG.format(folder=folder))
    (folder / "prolog").chmod(0o755)
    (folder / "munge.key").write_bytes(os.urandom(128))
    cluster.environment["SLURM_CONF"] = str(folder / "slurm.conf")
    for number in (1, 2):
        cluster.start(number, ray=False)
    munge = "munged --force --key-file=munge.key --log-file=munge.log --seed-file=munge.seed"
    for host, daemon in [
        (1, f"{munge} --pid-file=munge.pid --socket={folder}/munge.socket"),
        (1, "slurmctld"),
        (1, "slurmd"),
        (2, "slurmd"),
    ]:
        started = finish(cluster.command(*daemon.split(), cwd=folder, host=host))
        assert started.returncode == 0, started.stderr
    return folder


def test_a_job_with_slow_nodes_that_is_requeued(study, cluster, slurm):
    assert study.write(CONFIG, model_py=MODEL).run(study.folder / "local")
    log = study.folder / "job.log"

    def start(*command):
        return cluster.command(*command, cwd=study.folder)

    def stored():
        return ResultsFolder(study.out).open_store().keys()

    size = ["--nodes=2", "--cpus-per-task=2", "--mem=3G", f"--output={log}"]
    script = [ROOT / "deploy" / "slurm.sh", study.config, "--out", study.out]
    job = start("sbatch", "--wait", *size, *script)

    # The head is held up between opening its port and starting its node, as on a busy machine.
    wait_until(lambda: cluster.processes("gcs_server"), job)
    (head,) = cluster.processes("bin/ray start", [1])
    head.suspend()
    wait_until(lambda: "Waiting a minute" in log.read_text(), job)
    time.sleep(6)
    head.resume()

    wait_until(lambda: len(stored()) > 1, job)
    (slurm / "awake").touch()
    wait_until(lambda: cluster.processes("ray::run_on_cluster", [2]), job)
    wait_until(lambda: len(stored()) > 10, job)
    kept = stored()
    assert finish(start("scontrol", "requeue", "1")).returncode == 0

    assert finish(job, seconds=240).returncode == 0, log.read_text()
    assert log.read_text().count("40 cells x 1 replicates") == 2
    assert log.read_text().count("; 0 cells stored") == 1
    assert stored() > kept
    assert_same_tables(study.out, study.folder / "local")
