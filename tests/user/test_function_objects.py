"""Functions as a notebook defines them, with the reuse and staleness rules of a file's."""

import subprocess
import sys
from functools import partial

import networkx as nx
import pytest

import sweep
from support import finish
from sweep.core.errors import UserError

CLUB = nx.karate_club_graph()
CELL = """
import dataclasses, functools, numpy as np
from pathlib import Path
OFFSET, NAMES, TABLE = 100, {"a", "b"}, np.arange(3)
@dataclasses.dataclass
class Scale:
    factor: int = 2
    @property
    def doubled(self):
        return 2 * self.factor
def helper(x, power=1):
    return x ** power if x < 9 else helper(x - 1)
def model(graph, rng, *, x: int):
    with open("calls.txt", "a") as file:
        file.write(".")
    extra = int(Path("extra.txt").read_text()) + TABLE.sum() + len(NAMES)
    return {"y": Scale().doubled * helper(x) + OFFSET + extra}
"""


@pytest.fixture
def notebook(tmp_path, monkeypatch):
    """Runs a cell afresh and then its sweep. Returns the result, and whether it was computed."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "extra.txt").write_text("0")

    def run(cell):
        (tmp_path / "calls.txt").write_text("")
        names = {"__name__": "__main__"}
        exec(compile(cell, f"cell {len(cell)}", "exec"), names)
        config = {"task": names["model"], "graphs": {"g": CLUB}, "params": {"x": 3}}
        y = sweep.run(config, "out", workers=0).results.y.item()
        return y, bool((tmp_path / "calls.txt").read_text())

    return run


@pytest.mark.parametrize(
    ("old", "new", "y"),
    [
        ("+ OFFSET", "- OFFSET", -83),
        ("= 100,", "= 200,", 217),
        ("power=1", "power=2", 141),
        ("2 * self", "3 * self", 123),
        ("int = 2", "int = 1", 111),
        ("arange(3)", "arange(4)", 120),
    ],
)
def test_an_edit_to_anything_that_it_refers_to_computes_it_again(notebook, old, new, y):
    assert notebook(CELL) == (117, True)
    assert notebook(CELL.replace(old, new)) == (y, True)
    documented = CELL.replace("x: int):", 'x: int):\n    """Words."""\n    # More.')
    assert notebook(f"UNUSED = 1\n{documented}") == (117, False)


def test_so_does_an_edit_to_a_file_that_it_reads(notebook, tmp_path):
    assert notebook(CELL) == (117, True)
    (tmp_path / "extra.txt").write_text("5")
    assert notebook(CELL) == (122, True)


def test_methods_and_strategies_take_functions(tmp_path):
    def first(graph, rng, *, node):
        return [node]

    methods = [partial(first, node=0), partial(first, node=33), lambda graph, rng: [5], "degree"]
    config = {"task": "cascade.front", "graphs": {"g": CLUB}, "grid": {"method": methods}}
    fronts = sweep.run(config | {"params": {"max_seed_fraction": 0.03}}, tmp_path, workers=0).fronts
    assert dict(zip(fronts.method, fronts.seed_nodes.str[0], strict=True)) == {
        "python:first": "0",
        "python:first_2": "33",
        "python:anonymous": "5",
        "degree": "33",
    }
    given = {"beta": 0.1, "budget": 2, "replicates": 2, "strategy": lambda graph, rng: {"7": 1}}
    assert sweep.ising.control(CLUB, **given).nodes.iloc[0].node == "7"


def test_the_default_folder_has_the_functions_name(tmp_path, monkeypatch):
    def size(graph, rng):
        return {"nodes": graph.nodes}

    monkeypatch.chdir(tmp_path)
    results = sweep.run({"task": size, "graphs": {"g": CLUB}}, workers=0)
    assert results.path == tmp_path / "results" / "size"


def test_what_cannot_be_sent_is_refused(tmp_path):
    with (tmp_path / "log").open("w") as log, pytest.raises(UserError, match="open file"):
        sweep.cascade.front(CLUB, max_seed_fraction=0.1, method=lambda graph, rng: log.write(""))


SCRIPT = f"""{CELL}
import sys, networkx, sweep, kit
from kit import twice
def both(graph, rng):
    return model(graph, rng, x=twice(1) + kit.ONE)
config = {{"task": both, "graphs": {{"g": networkx.path_graph(3)}}}}
print(sweep.run(config, "out", workers=int(sys.argv[1])).results.y.item())
"""


@pytest.mark.slow
def test_it_reaches_workers_and_is_reused_by_another_process(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "extra.txt").write_text("0")

    def run(workers, one):
        (tmp_path / "kit.py").write_text(f"ONE = {one}\ndef twice(x):\n    return 2 * x")
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [sys.executable, "-B", "script.py", str(workers)]
        result = finish(subprocess.Popen(command, cwd=tmp_path, **pipes))
        assert not result.returncode, result.stderr
        return result.stdout.strip(), (tmp_path / "calls.txt").read_text()

    assert [run(1, one=1), run(0, one=1), run(0, one=2)] == [
        ("117", "."),
        ("117", "."),
        ("121", ".."),
    ]
