"""Sweeps on clusters that `ray start` builds."""

import json
import re
import subprocess
from pathlib import Path

import jsonschema
import pytest
import ray
import yaml

from support import ROOT, assert_same_tables, finish, wait_until
from sweep.results.folder import ResultsFolder

GRAPH = 'graphs.g = { path = "edges.txt", directed = false, blocks = "leiden" }'
SWEEPS = {
    "ising": f"""task = "ising.control"
        replicates = 40
        {GRAPH}
        params = {{ beta_factor = 3, burn_in = 4e7, steps = 1e5 }}
        grid = {{ budget = [50, 200], strategy = ["full", "block", "snapshot"] }}""",
    "islands": f"""task = "cascade.front"
        replicates = 4
        {GRAPH}
        params = {{ method = "nsga2", model = "wc", islands = 3, generations = 2000 }}
        grid.scale = [1, 2]""",
}
SMALL = """task = "model.py:degree"
graphs.g.sbm = { sizes = [9], coupling = [[3]] }
grid.node = [0, 1, 2]"""
MODEL = "def degree(graph, rng, *, node: int):\n    return {'degree': graph.degrees[node]}"


def edges():
    import networkx

    return "".join(f"{a} {b}\n" for a, b in networkx.powerlaw_cluster_graph(4000, 3, 0.5, 1).edges)


@pytest.mark.parametrize("name", SWEEPS)
def test_faults_change_no_table(study, cluster, name):
    assert study.write(SWEEPS[name], edges_txt=edges()).run()
    local, remote = study.store(), ResultsFolder(study.folder / "remote")
    cluster.start(1, cpus=0)
    cluster.start(2)
    cluster.start(3)
    run = cluster.command(
        "sweep", "run", study.config, "--out", remote, cwd=study.folder, RAY_ADDRESS=cluster.address
    )

    def wait_for(share):
        def work(store):
            return sum(map(local.seconds_of, store.keys()))

        wait_until(
            lambda: work(remote.open_store()) > share * work(local), run, seconds=400, pause=0.3
        )

    def kill_one(title, hosts=None):
        wait_until(lambda: cluster.processes(title, hosts), run)
        cluster.processes(title, hosts)[0].kill()

    wait_for(0.1)
    kill_one("ray::run_on_cluster", [2, 3])
    wait_for(0.2)
    kill_one("ray::GraphServer")
    wait_for(0.3)
    cluster.kill(2)
    cluster.start(4)
    wait_for(0.5)
    cluster.cut_off(3)  # Only the host that joined late is left.
    assert not remote.manifest()["tables_current"]
    result = finish(run, seconds=400)

    assert result.returncode == 0, result.stderr
    assert_same_tables(study.folder / "remote", study.out)
    assert finish(cluster.command("ray", "status", cwd="/")).returncode == 0


def test_worker_hosts_have_neither_the_code_nor_the_data(study, cluster):
    study.write(SMALL)
    cluster.start(1, cpus=0)
    cluster.start(2)
    for check in (
        "import sweep.task",
        "import sweep_tasks.numerics.simd",
        f"open({str(study.config)!r})",
    ):
        codes = [
            finish(cluster.command("python", "-c", check, cwd="/", host=h)).returncode
            for h in (1, 2)
        ]
        assert codes == [0, 1]


def test_mistakes_get_clear_errors(study, cluster):
    study.write(SMALL, model_py=MODEL)
    cluster.start(1, cpus=0, dashboard=True)
    cluster.start(2)
    run = ["run", study.config, "--address"]

    def disguised(change):
        return [
            "python",
            "-c",
            f"{change}; from sweep.cli.commands import main; main()",
            *run,
            cluster.address,
        ]

    other_numpy = "from sweep.core.libraries import numerical_versions as v; v()['numpy'] = '1.0'"
    elsewhere = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /mnt && "$@"', "sh"]
    # This one waits a minute for a node to start, so it runs beside the others.
    no_node = [*elsewhere, "sweep", *run, cluster.address, "--out", "elsewhere"]
    waiting = cluster.command(*no_node, cwd=study.folder)
    for command, message in [
        (["sweep", *run, "10.77.0.1:1"], "Connection refused"),
        (["sweep", *run, "10.77.0.9:6379"], "No route|timed out"),
        (["sweep", *run, "127.0.0.1:8265"], "dashboard"),
        (["sweep", *run, "head"], "HOST:PORT"),
        (["env", "RAY_AUTH_TOKEN=wrong", "sweep", *run, cluster.address], "token is .*incorrect"),
        (["env", "-u", "RAY_AUTH_TOKEN", "sweep", *run, cluster.address], "token"),
        (["sweep", *run, "http://10.77.0.1:8265"], "ray job submit"),
        (["env", "RAY_ADDRESS=10.77.0.1:1", "sweep", *run[:2]], "RAY_ADDRESS names"),
        (disguised("import ray; ray.__version__ = '2.0.0'"), "Version mismatch"),
        (disguised(other_numpy), "host2 has numpy .* this machine has 1.0"),
    ]:
        result = finish(cluster.command(*command, cwd=study.folder))
        assert result.returncode == 2, result.stderr
        assert re.search(f"^Error: .*({message})", result.stderr, re.MULTILINE), result.stderr
        assert "Traceback" not in result.stderr
    result = finish(waiting)
    assert (result.returncode, "not one of its nodes" in result.stderr) == (2, True)


def test_a_driver_outside_the_cluster(study, cluster):
    assert study.write(SMALL, model_py=MODEL).run(study.folder / "local")
    cluster.start(1, cpus=0)
    cluster.start(2)
    run = ["sweep", "run", study.config, "--out", study.out, "--address", "ray://10.77.0.1:10001"]
    result = finish(cluster.command(*run, cwd=study.folder))
    assert result.returncode == 0, result.stderr
    assert_same_tables(study.out, study.folder / "local")


def test_ray_job_submit(study, cluster):
    assert study.write(SMALL, model_py=MODEL).run(study.folder / "local")
    cluster.start(1, cpus=0, dashboard=True)
    cluster.start(2)
    submit = ["ray", "job", "submit", "--working-dir", ".", "--", "sweep", "run", "study.toml"]
    doomed = finish(cluster.command(*submit, cwd=study.folder))
    assert "Ray deletes" in doomed.stdout
    result = finish(cluster.command(*submit, "--out", study.out, cwd=study.folder))
    assert result.returncode == 0, result.stdout
    assert_same_tables(study.out, study.folder / "local")


def test_a_node_runs_only_as_many_steps_as_fit_its_memory(study, cluster):
    # The very first call waits for a second, whose worker may take long to start.
    model = """import os, time
def hold(graph, rng, *, number: int):
    began = time.time()
    os.makedirs(f"/mnt/started/{number}", exist_ok=True)
    while len(os.listdir("/mnt/started")) < 2 and time.time() < began + 60:
        time.sleep(0.1)
    time.sleep(0.7)
    return {"began": began, "ended": time.time()}"""
    cluster.start(1, cpus=2, memory=3 * 10**9)
    overlaps = []
    for gigabytes in (1, 2, 500):
        config = SMALL.replace("degree", "hold").replace(
            "node = [0, 1, 2]", "number = [1, 2, 3, 4, 5]"
        )
        study.write(f"{config}\ncell_limits.memory_gb = {gigabytes}", model_py=model)
        study.out = study.folder / str(gigabytes)
        run = ["sweep", "run", study.config, "--out", study.out, "--address", cluster.address]
        assert finish(cluster.command(*run, cwd=study.folder)).returncode == 0
        rows = study.table("results").sort_values("began")
        overlaps.append(bool((rows.began < rows.ended.shift()).any()))
    assert overlaps == [True, False, False]


def test_the_launcher_file_meets_ray_s_schema():
    schema = json.loads((Path(ray.__file__).parent / "autoscaler" / "ray-schema.json").read_text())
    jsonschema.validate(yaml.safe_load((ROOT / "deploy" / "launcher.yaml").read_text()), schema)


def test_a_full_disk(study):
    model = """import random
def noise(graph, rng, *, node: int):
    return {"text": random.Random(node).randbytes(20_000).hex()}"""
    config = SMALL.replace("degree", "noise").replace("[0, 1, 2]", str([*range(100)]))
    assert study.write(config, model_py=model).run(study.folder / "roomy")
    study.out.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8k", "none", study.out], check=True)
    try:
        for size in ("200k", "3000k", "30m"):
            subprocess.run(["mount", "-o", f"remount,size={size}", study.out], check=True)
            result = study.command_run("--workers", 0)
            assert result.returncode == (0 if size == "30m" else 2), result.stderr
            assert ("No space left on device" in result.stderr) == (size != "30m")
        assert "100 cells stored" in result.stderr
        assert_same_tables(study.out, study.folder / "roomy")
    finally:
        subprocess.run(["umount", study.out], check=True)
