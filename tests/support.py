"""What several test files share."""

import contextlib
import dataclasses
import os
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import psutil
import pyarrow.parquet as pq

from sweep.core.graph import Edges
from sweep.driver import runner
from sweep.planning.plan import Plan
from sweep.results.folder import ResultsFolder

ROOT = Path(__file__).parent.parent
PLUGIN = ROOT / "tests" / "plugin"
SWEEP = [sys.executable, "-m", "sweep"]


def graph_of(nodes, edges):
    sources, targets = np.array(edges).T
    return Edges.simple(nodes, sources, targets, directed=False).graph()


def random_graph(nodes, edges, seed):
    return graph_of(nodes, np.random.default_rng(seed).integers(nodes, size=(edges, 2)))


def with_weights(graph):
    return dataclasses.replace(graph, weights=(graph.sources + graph.indices) % 7 / 4)


def adjacency(graph):
    matrix = np.zeros((graph.nodes, graph.nodes))
    matrix[graph.sources, graph.indices] = 1 if graph.weights is None else graph.weights
    return matrix


def assert_within_errors(samples, expected, errors=4.5):
    """The mean over the first axis is within that many of its standard errors of `expected`."""
    samples = np.asarray(samples)
    error = samples.std(axis=0, ddof=1) / np.sqrt(len(samples))
    np.testing.assert_array_less(np.abs(samples.mean(axis=0) - expected), errors * error + 1e-12)


def tables_in(out):
    """Every table of a results folder, without timings."""
    tables = {path.stem: pq.read_table(path) for path in Path(out).glob("*.parquet")}
    return {
        name: table.select([column for column in table.column_names if column != "seconds"])
        for name, table in tables.items()
    }


def assert_same_tables(out, other_out):
    tables, others = tables_in(out), tables_in(other_out)
    assert tables.keys() == others.keys()
    assert [name for name in tables if not tables[name].equals(others[name])] == []


class Study:
    """A config in a scratch folder, run in this process or by the command."""

    def __init__(self, folder):
        self.folder, self.config, self.out = folder, folder / "study.toml", folder / "out"

    def write(self, text, **files):
        """`edges_txt=...` writes edges.txt beside the config."""
        self.config.write_text(text)
        for name, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            (self.folder / name.replace("_", ".")).write_bytes(data)
        return self

    def run(self, out=None):
        return runner.run(self.config, out or self.out, workers=0, address=None)

    def table(self, name):
        return pq.read_table(self.out / f"{name}.parquet").to_pandas()

    def store(self):
        return ResultsFolder(self.out).open_store()

    def missing(self):
        """How many steps of each kind a run would compute."""
        store, plan = self.store(), Plan(self.config, ResultsFolder(self.out))
        steps = [s for each in plan.windows() for s in runner.missing_steps(each, store)]
        return Counter(step.kind.name for step in steps)

    def start(self, *arguments, **environment):
        paths = [environment.pop("PYTHONPATH", ""), str(PLUGIN), os.environ.get("PYTHONPATH")]
        return subprocess.Popen(
            [*SWEEP, *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))} | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            # A shell's background jobs inherit SIGINT as ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def start_run(self, *options, out=None, **environment):
        return self.start("run", self.config, "--out", out or self.out, *options, **environment)

    def command(self, *arguments, **environment):
        return finish(self.start(*arguments, **environment))

    def command_run(self, *options, out=None, **environment):
        return finish(self.start_run(*options, out=out, **environment))


def finish(process, seconds=180):
    try:
        stdout, stderr = process.communicate(timeout=seconds)
    except subprocess.TimeoutExpired:
        kill_with_children(process)
        raise
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def wait_until(condition, process, seconds=120, pause=0.02):
    deadline = time.monotonic() + seconds
    while not condition():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(pause)


def kill_with_children(process):
    """SIGKILL for the driver, then for what it started: Ray's agents would linger a minute."""
    children = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    for child in children:
        with contextlib.suppress(psutil.NoSuchProcess):
            child.kill()
    process.communicate()


def edges_of(network):
    ids, codes = network.ids.to_pylist(), network.edges.codes.tolist()
    return {(ids[code >> 32], ids[code & 0xFFFFFFFF]) for code in codes}


def interrupt(monkeypatch, owner, name, calls, error=KeyboardInterrupt):
    """Makes that call of a method, and no other, raise."""
    method, count = getattr(owner, name), iter(range(10**9))

    def interrupted(*arguments):
        if next(count) == calls:
            raise error
        return method(*arguments)

    monkeypatch.setattr(owner, name, interrupted)
