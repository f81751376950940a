"""Users' functions as tasks, strategies and methods."""

import sys

import pytest

from support import assert_same_tables
from sweep.core.errors import UserError
from sweep.planning.plan import Plan

GRAPH = 'graphs.g = { path = "edges.txt", nodes = "nodes.csv" }\n'
FILES = {"edges_txt": "a b\nb c\nb d\nd e\n", "nodes_csv": "id,age\na,1\nb,2\nc,3\nd,4\ne,5\n"}
MODEL = '''
from helpers import scale  # A local module.

def simulate(graph, rng, *, alpha: float, label="x", reduce=sum, table: object = None):
    """A docstring."""
    from kit.deep import OFFSET
    return {"y": scale(alpha) + OFFSET + graph.numbers("age").sum(), "alpha": rng.random()}
'''


def own_task(study, model=MODEL, helpers="def scale(x):\n    return 2 * x\n", deep="OFFSET = 0"):
    (study.folder / "kit").mkdir(exist_ok=True)
    (study.folder / "kit" / "deep.py").write_text(deep)
    config = f'task = "tasks.py:simulate"\nreplicates = 2\n{GRAPH}grid.alpha = [1, 2.5]'
    return study.write(config, tasks_py=model, helpers_py=helpers, **FILES)


def test_a_function_is_a_task_and_reaches_workers_by_itself(study):
    assert own_task(study).run()
    results = study.table("results")
    assert results.y.tolist() == [17, 17, 20, 20]
    assert results.label.tolist() == ["x"] * 4
    assert results.alpha_result[0] == results.alpha_result[2] != results.alpha_result[1]
    assert not {"tasks", "helpers", "kit"} & sys.modules.keys()

    elsewhere = study.folder / "elsewhere"
    elsewhere.mkdir()
    study.folder = elsewhere  # So that the working folder does not make the modules importable.
    assert study.command_run("--workers", 2, out=elsewhere / "out").returncode == 0
    assert_same_tables(study.out, elsewhere / "out")


def test_edits_to_code_rerun_cells_and_edits_to_comments_do_not(study):
    assert own_task(study).run()
    assert not own_task(
        study, MODEL.replace("A local", "My").replace("A doc", "\nMore doc")
    ).missing()
    assert own_task(study, MODEL.replace("+ OFFSET", "- OFFSET")).missing()["user.task"] == 4
    assert own_task(study, deep="OFFSET = 1").missing()["user.task"] == 4
    assert own_task(study, helpers="scale = abs").run()
    assert study.table("results").y.tolist() == [16, 16, 17.5, 17.5]


def test_frames_give_many_rows_and_columns_may_differ_between_cells(study):
    model = """import pandas as pd
def simulate(graph, rng, *, alpha):
    if alpha == 1:
        return {"mixed": "text", "list": graph.degrees}
    return pd.DataFrame({"node": graph.ids, "mixed": 1.5}).set_index("node")"""
    assert own_task(study, model).run()
    results = study.table("results")
    assert results.node.dropna().tolist() == [*"abcde"] * 2
    assert set(results.mixed) == {"text", "1.5"}
    assert results["list"][0].tolist() == [1, 3, 1, 2, 1]


def test_a_failure_points_into_the_user_s_file(study):
    assert not own_task(
        study, "def simulate(graph, rng, *, alpha):\n    return {'y': 1 / (alpha - 1)}"
    ).run()
    assert 'tasks.py", line 2' in study.table("failures").traceback.item()
    assert len(study.table("results")) == 2


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("def simulat(graph, rng): ...", "task: .*Did you mean 'simulat'"),
        ("def simulate(graph, rng, *, alfa): ...", "grid.alpha: .*Did you mean 'alfa'"),
        ("def simulate(graph, rng, *, alpha: int): ...", "grid.alpha: .*integer, not 2.5"),
        ("def simulate(graph, rng, *, alpha, beta): ...", "params.beta: missing"),
        ("def simulate(graph, *, alpha): ...", r"task: .*\(graph, rng"),
        ("def simulate(graph, rng, *, alpha, status=1): ...", "task: .*'status'"),
        ("def simulate(:", "task: .*SyntaxError.*line 1"),
        ("\nimport absent", "task: .*line 2.*absent"),
    ],
)
def test_mistakes_in_a_function_are_found_before_the_run(study, model, message):
    with pytest.raises(UserError, match=message):
        Plan(own_task(study, model).config)


STRATEGY = """
def by_degree(graph, rng, *, beta, blocks, power=1):
    assert beta == 0.3 and set(blocks) == {"all"}
    return graph.degrees ** power

def hub(graph, rng):
    return {"b": 1}

def negative(graph, rng):
    return -graph.degrees
"""


def test_a_function_is_a_strategy(study):
    names = ["uniform", "own.py:by_degree", "own.py:hub", "own.py:negative"]
    config = (
        f'task = "ising.control"\n{GRAPH}params = {{ beta = 0.3, budget = 8 }}\ngrid.strategy = '
    )
    assert not study.write(f"{config}{names}", own_py=STRATEGY, **FILES).run()
    fields = study.table("node_controls").sort_values("node").groupby("strategy").field.agg(list)
    assert fields.to_dict() == {names[1]: [1, 3, 1, 2, 1], names[2]: [0, 8, 0, 0, 0]}
    assert "weights" in study.table("failures").error.item()

    assert study.write(f"{config}{names[:2]}\ngrid.options = [{{ power = 0 }}]").run()
    assert study.table("markup").markup.tolist() == [0, 0]
    with pytest.raises(UserError, match=r"grid.options.pwer: .*'power'"):
        Plan(study.write(f"{config}{names[:2]}\ngrid.options = [{{ pwer = 0 }}]").config)


METHOD = """
import networkx as nx

def by_id(graph, rng, *, k):
    degrees = dict(graph.to_networkx().degree)
    return sorted(degrees, key=degrees.get, reverse=True)

def as_sets(graph, rng, *, spread):
    return [{"b", "d"}, [max(range(graph.nodes), key=lambda node: spread([node]))]]

def unknown(graph, rng):
    return ["z"]
"""


def test_a_function_is_a_method(study):
    names = ["degree", "own.py:by_id", "own.py:as_sets", "own.py:unknown"]
    params = "params = { p = 0.4, max_seed_fraction = 0.5 }"
    config = f'task = "cascade.front"\n{GRAPH}{params}\ngrid.method = {names}'
    assert not study.write(config, own_py=METHOD, **FILES).run()
    assert study.table("fronts").seed_nodes.map(list).tolist() == [["b"], ["b", "d"]] * 3
    assert study.table("runs").hypervolume.nunique() == 1
    assert "'z'" in study.table("failures").error.item()
