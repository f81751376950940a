"""A local Ray reaches nothing outside, or else it does not start."""

import re

import pytest

from support import finish

STUDY = """task = "model.py:declared"
graphs.g.sbm = { sizes = [9], coupling = [[3]] }"""
MODEL = """import numba, ray
def declared(graph, rng):
    return {**ray.cluster_resources(), "threads": numba.config.NUMBA_NUM_THREADS}"""
LOOPBACK = {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
HOST = "10.77.0.1"

# Each stands for a later Ray, in which one of our patches no longer has its effect.
LATER_RAYS = {
    "it has no .*start_api_server": "del Node.start_api_server",
    "it would start dashboard.py": """
start, renamed = Node.start_head_processes, Node.start_api_server
def start_head_processes(node):
    start(node)
    renamed(node, include_dashboard=False, raise_on_failure=False)
Node.start_head_processes = start_head_processes""",
    f"its gcs_server would listen on {HOST}": f"ray.util.get_node_ip_address = lambda: '{HOST}'",
    f"it would contact {HOST}": f"""
start = Node.start_head_processes
def start_head_processes(node):
    start(node)
    socket.socket().connect(("{HOST}", 9))
Node.start_head_processes = start_head_processes""",
}


def traced_run(study, cluster, prelude="", **environment):
    """Return the result of a run on a host with a network, and the addresses that it used."""
    study.write(STUDY, model_py=MODEL)
    cluster.start(1, ray=False)
    strace = "strace -f -yy --seccomp-bpf -e trace=bind,listen,connect,sendto,sendmsg -o calls"
    script = f"{prelude}\nfrom sweep.cli.commands import main\nmain()"
    run = [*strace.split(), "python", "-c", script, "run", study.config, "--out", study.out]
    # strace waits for every process, so this also shows that none is left behind.
    result = finish(cluster.command(*run, cwd=study.folder, **environment), seconds=120)
    # Early versions of Ray bind a socket only to see if a port is free. That accepts nothing.
    calls = re.sub(r"bind\(\d+<TCP.*", "", (study.folder / "calls").read_text())
    listening = re.findall(r"listen\(\d+<TCP(?:v6)?:\[\[?(.*?)\]?:\d+\]>", calls)
    assert len(listening) == len(re.findall(r"listen\(\d+<TCP", calls))
    return result, {*listening, *re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"(.*?)"', calls)}


def test_a_default_run_stays_on_loopback_and_within_its_slurm_job(study, cluster):
    job = {"SLURM_CPUS_ON_NODE": "1", "SLURM_MEM_PER_NODE": "2048"}
    result, addresses = traced_run(study, cluster, RAY_ADDRESS=f"http://{HOST}:8265", **job)
    assert result.returncode == 0, result.stderr
    assert "RAY_ADDRESS is a web address" in result.stderr
    assert addresses
    assert addresses <= LOOPBACK
    row = study.table("results").iloc[0]
    assert (row.CPU, row.threads, row.memory + row.object_store_memory) == (1, 1, 2**31)


@pytest.mark.parametrize("reason", LATER_RAYS)
def test_a_ray_that_defeats_the_patches_is_refused(study, cluster, reason):
    imports = "import ray, socket\nfrom ray._private.node import Node"
    result, addresses = traced_run(study, cluster, f"{imports}\n{LATER_RAYS[reason]}")
    assert result.returncode == 2, result.stderr
    assert re.search(f"^Error: Ray .* {reason}.*--workers 0", result.stderr, re.MULTILINE)
    assert addresses <= LOOPBACK
