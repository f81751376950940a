"""Runs on real Ray. Every Ray here is started by our own code, so it is on loopback only."""

import contextlib
import ipaddress
import json
import signal
import subprocess
import sys

import psutil
import pytest

import sweep
from support import ROOT, assert_same_tables, finish, kill_with_children, wait_until
from sweep.results.folder import ResultsFolder

ISING = """task = "ising.control"
replicates = {replicates}
graphs.a.sbm = {{ sizes = [2000, 3000], coupling = [[6, 1.5], [1, 3]] }}
graphs.b.sbm = {{ sizes = [50, 50], coupling = [[5, 1], [1, 2]] }}
[params]
budget = 40
ambient = {{ column = "block", values = {{ 0 = 1, 1 = -1 }} }}
survey_fraction = 0.3
burn_in = 1_000_000
steps = 10_000
[grid]
beta_factor = [0.5, 3]
g = {g}
start = ["positive", "random"]
strategy = ["none", "full", "block-ascent", "canceller", "snapshot"]"""
TOY = """task = "toy"
graphs.g.sbm = {{ sizes = [30], coupling = [[4]] }}
params = {{ islands = 2, epochs = 4, pause = {pause} }}
grid.x = [1, 2, 3, 4]"""


def start_slow_run(study):
    marker = study.folder / "started"
    process = study.write(TOY.format(pause=0.25)).start_run("--workers", 2, TOY_STARTED=str(marker))
    wait_until(marker.exists, process)
    return process, psutil.Process(process.pid).children(recursive=True)


def survivors(processes):
    _, alive = psutil.wait_procs(processes, timeout=3)
    return [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]


@pytest.mark.slow
def test_tables_are_the_same_however_the_sweep_is_run(study, disturbed_runs):
    outs = disturbed_runs(
        ISING.format(replicates=20, g="[-0.5, 0, 0.5]"), ISING.format(replicates=3, g="[0.5]")
    )
    for out in outs:
        assert_same_tables(out, study.out)
    assert len(study.table("markup")) == 120


def test_a_local_ray_is_private_and_ends_with_the_run(study):
    process, children = start_slow_run(study)
    addresses = [
        address.ip
        for each in [psutil.Process(process.pid), *children]
        for connection in each.net_connections()
        for address in filter(None, [connection.laddr, connection.raddr])
    ]
    commands = [" ".join(child.cmdline()) for child in children]
    raylet = next(child for child in children if child.name() == "raylet").environ()
    result = finish(process)

    assert result.returncode == 0
    assert result.stdout == ""
    assert addresses
    assert all(ipaddress.ip_address(ip.removeprefix("::ffff:")).is_loopback for ip in addresses)
    assert not any("dashboard.py" in command for command in commands)  # It probes the cloud.
    assert (raylet["RAY_AUTH_MODE"], len(raylet["RAY_AUTH_TOKEN"])) == ("token", 64)
    assert not survivors(children)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_leaves_tables_and_resumes(study, stop):
    process, children = start_slow_run(study)
    process.send_signal(stop)
    result = finish(process)
    assert result.returncode == 130
    assert "resume" in result.stderr
    assert "Traceback" not in result.stderr
    assert "pending" in set(study.table("cells").status)
    assert not survivors(children)
    assert study.run()
    assert set(study.table("cells").status) == {"done"}


def test_cells_that_raise_or_kill_their_worker_spare_the_others(study):
    study.write(TOY.format(pause=0).replace("islands = 2", "islands = 1"))
    result = study.command_run("--workers", 2, TOY_RAISES="1.0", TOY_CRASHES="3.0")
    assert result.returncode == 1
    assert study.table("cells").status.tolist() == ["failed", "done", "failed", "done"]
    assert "ValueError" in study.table("failures").error[0]
    assert "worker died" in study.table("failures").error[1]


@pytest.mark.slow
def test_a_step_that_cannot_be_interrupted_is_ended_at_its_time_limit(study):
    model = """import signal, time
def stuck(graph, rng, *, nap: float):
    signal.setitimer(signal.ITIMER_REAL, 0)
    time.sleep(nap)
    return {}"""
    config = """task = "model.py:stuck"
    graphs.g.sbm = { sizes = [9], coupling = [[3]] }
    cell_limits.seconds = 1
    grid.nap = [600, 0]"""
    assert study.write(config, model_py=model).command_run("--workers", 2).returncode == 1
    assert study.table("cells").status.tolist() == ["failed", "done"]
    assert "cell_limits.seconds" in study.table("failures").error.item()


def test_faults_on_a_cluster_change_no_table(study):
    config = TOY.replace("[1, 2, 3, 4]", str([*range(15)]))
    assert study.write(config.format(pause=0)).run()
    study.write(config.format(pause=0.15))
    remote = ResultsFolder(study.folder / "remote")
    script = [sys.executable, ROOT / "tests" / "loopback_cluster.py"]
    cluster = psutil.Popen(script, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def add_node():
        print(file=cluster.stdin, flush=True)
        return psutil.Process(
            int(next(line for line in cluster.stdout if line.strip().isdecimal()))
        )

    def add_node_mid_run():
        """The run waits, or on a busy machine it could end before the node is up."""
        driver = psutil.Process(run.pid)
        driver.suspend()
        try:
            return add_node()
        finally:
            driver.resume()

    def titled(title):
        found = []
        for each in cluster.children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                found += [each] * each.name().startswith(title)
        return found

    def after(steps):
        wait_until(lambda: len(remote.open_store().keys()) > steps and titled("ray::run_"), run)

    try:
        address, settings = json.loads(cluster.stdout.readline())
        run = study.start_run(out=remote, RAY_ADDRESS=address, **settings)
        # All nodes are on one machine here, and the driver must join through the head.
        wait_until(lambda: titled("ray::Whereabout"), run)
        first = add_node()
        after(35)
        for victim in titled("ray::run_") + titled("ray::GraphS"):
            victim.kill()
        after(50)
        second = add_node_mid_run()
        first.kill()
        after(80)
        add_node_mid_run()
        for cut_off in [second, *second.children(recursive=True)]:
            cut_off.suspend()
        result = finish(run)
        assert result.returncode == 0, result.stderr
        assert titled("gcs_server")
    finally:
        kill_with_children(cluster)
    found = sweep.load(study.folder / "remote").islands
    assert found.drop(columns=["cell_id", "pause"]).equals(
        study.table("islands").drop(columns=["cell_id", "pause"])
    )


def test_workers_read_one_copy_of_a_graph(study):
    model = """import os, time
def where(graph, rng, *, number: int):
    time.sleep(0.3)
    address = graph.indices.ctypes.data
    for line in open("/proc/self/maps"):
        span, _, offset, _, inode, *name = line.split()
        start, end = (int(each, 16) for each in span.split("-"))
        if start <= address < end:
            position = address - start + int(offset, 16)
            return {"pid": os.getpid(), "place": f"{name} {inode} {position}"}"""
    config = """task = "model.py:where"
    graphs.g.sbm = { sizes = [20_000], coupling = [[10]] }
    grid.number = [1, 2, 3, 4, 5, 6]"""
    assert study.write(config, model_py=model).command_run("--workers", 2).returncode == 0
    rows = study.table("results")
    assert rows.pid.nunique() == 2
    (place,) = set(rows.place)
    assert "plasma" in place
