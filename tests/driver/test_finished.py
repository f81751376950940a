"""A large sweep is not planned again if nothing has changed, and is if anything has."""

import re
import shutil

import pytest

from support import assert_same_tables
from sweep.driver import finished
from sweep.planning.plan import Plan

CONFIG = """task = "model.py:f"
graphs.g = { path = "edges.txt", directed = false, nodes = "nodes.csv" }
params.token = "first"
grid.x = [1, 2, 3, 4, 5, 6, 7, 8]"""
FILES = {
    "model_py": """from pathlib import Path
def f(graph, rng, *, x: int, token: str):
    return {"y": x * graph.nodes * float((Path(__file__).parent / "factor.txt").read_text())}""",
    "edges_txt": "a b\nb c\n",
    "nodes_csv": "id,age\na,1\nb,2\nc,3\n",
    "factor_txt": "2",
}


def replace(name, old, new):
    def change(study, _):
        path = study.folder / name
        assert old.encode() in path.read_bytes()
        path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))

    return change


CHANGES = {
    "the grid": replace("study.toml", "7, 8", "7, 9"),
    "a secret parameter": replace("study.toml", "first", "other"),
    "the function": replace("model.py", "x * graph", "x + graph"),
    "a file that it reads": replace("factor.txt", "2", "3"),
    "the graph": replace("edges.txt", "b c", "a c"),
    "the node table": replace("nodes.csv", "c,3", "c,4"),
    "a table's bytes": replace("out/results.parquet", "PAR1", "PAR0"),
    "a missing table": lambda study, _: (study.out / "cells.parquet").unlink(),
    "a missing part": lambda study, _: next(study.out.glob("store/*.part")).unlink(),
    "a missing store": lambda study, _: shutil.rmtree(study.out / "store"),
    "our code": lambda _, patch: patch.setattr(finished, "OUR_PACKAGES", ["sweep"]),
    "a library": lambda _, patch: patch.setattr(finished, "numerical_versions", dict),
}


@pytest.fixture
def listings(study, small_windows, monkeypatch):
    """Runs the sweep once, and then counts the times that a plan lists its cells."""
    assert study.write(CONFIG, **FILES).run()
    calls, list_cells = [], Plan.list_cells
    monkeypatch.setattr(Plan, "list_cells", lambda plan: calls.append(1) or list_cells(plan))
    return calls


def test_an_unchanged_sweep_is_not_planned(study, listings, capsys):
    assert study.run()
    assert not listings
    again = capsys.readouterr().err
    assert "all 8 cells are done" in again
    assert re.search(r"y +48 +x=8 +6 +x=1", again)


def test_so_is_one_of_a_built_in_task_on_a_summary(study, small_windows, monkeypatch):
    study.write(
        """task = "ising.phase"
        graphs.g.summary = { sizes = [40, 40], coupling = [[5, 1], [1, 2]] }
        grid.beta = { from = 1, to = 2, count = 6 }"""
    )
    assert study.run()
    monkeypatch.setattr(Plan, "list_cells", None)
    assert study.run()


@pytest.mark.parametrize("change", CHANGES)
def test_any_change_has_it_planned(study, listings, monkeypatch, change):
    CHANGES[change](study, monkeypatch)
    assert study.run()
    assert study.run()
    assert len(listings) == 1
    assert study.run(study.folder / "fresh")
    assert_same_tables(study.out, study.folder / "fresh")


def test_failed_cells_are_tried_again(study, listings):
    study.write(CONFIG, factor_txt="none")
    assert not study.run()
    assert not study.run()
    assert len(listings) == 2
