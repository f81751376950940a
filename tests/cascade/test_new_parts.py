"""A new model and a new method each take one file and one line, in a copy of the package."""

import shutil

import pytest

from support import ROOT, Study

MODEL = '''"""Every node within a few steps of a seed turns active."""

import numpy as np
from pydantic import Field

from sweep.task import Integer, Settings
from sweep_tasks.cascade.models.model import Model
from sweep_tasks.cascade.models.simulation.simulator import Outcome


class Parameters(Settings):
    hops: Integer | None = Field(1, description="For ripple: how far activity travels.")


def simulate(cascade, seeds, rng):
    graph = cascade.graph
    active = np.isin(np.arange(graph.nodes), seeds)
    for _ in range(cascade.parameters["hops"]):
        active[graph.indices[active[graph.sources]]] = True
    return Outcome(active)


MODEL = Model(
    name="ripple",
    description="Activity travels a fixed number of steps.",
    parameters=Parameters,
    probabilities=lambda graph, p: np.ones(len(graph.indices)),
    simulate=simulate,
)
'''
METHOD = '''"""Seeds the cheapest nodes."""

import numpy as np
from pydantic import Field

from sweep.task import Number, Settings, step
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.method import Found, Method, Planned


class Parameters(Settings):
    outlay: Number | None = Field(1.0, description="For thrifty: the share of the budget to spend.")


@step("cascade.thrifty")
def thrifty(*, costs, limit):
    order = np.argsort(costs, kind="stable")
    return Found(sets=fronts.prefixes(order[np.cumsum(costs[order]) <= limit]))


def plan(search):
    budget = search.budget
    return Planned(thrifty(costs=budget.costs, limit=budget.limit * search.given.outlay))


METHOD = Method(
    name="thrifty",
    description="The cheapest nodes.",
    parameters=Parameters,
    plan=plan,
    heeds_budget=True,
)
'''
NODES = 24
RING = "".join(f"{node} {(node + 1) % NODES}\n" for node in range(NODES))
PEOPLE = "id,fee,side\n" + "".join(f"{n},{1 + n % 3},{n // 12}\n" for n in range(NODES))
GRAPH = 'graphs.ring = { path = "ring.txt", nodes.path = "people.csv", blocks = "side" }'


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """Return a folder with the extended package. The copy keeps numba's compiled kernels."""
    folder = tmp_path_factory.mktemp("extended")
    shutil.copytree(ROOT / "tasks" / "sweep_tasks", folder / "sweep_tasks")
    for kind, name, source in [("models", "ripple", MODEL), ("methods", "thrifty", METHOD)]:
        package = folder / "sweep_tasks" / "cascade" / kind
        (package / f"{name}.py").write_text(source)
        registry = (package / "registry.py").read_text()
        end_of_list = "    ],\n"
        assert registry.count(end_of_list) == 1
        with_line = registry.replace(end_of_list, f'        "{name}",\n{end_of_list}')
        (package / "registry.py").write_text(with_line)
    return folder


def run(study: Study, extended, task, rest):
    study.write(f'task = "{task}"\n{GRAPH}\n{rest}', ring_txt=RING, people_csv=PEOPLE)
    return study.command_run("--workers", 0, PYTHONPATH=str(extended))


def run_and_report(study: Study, extended, task, rest):
    """Return the report's page."""
    finished = run(study, extended, task, rest)
    assert finished.returncode == 0, finished.stderr
    reported = study.command("report", study.out, PYTHONPATH=str(extended))
    assert reported.returncode == 0, reported.stderr
    return (study.out / "report.html").read_text()


def test_a_new_model_gives_spreads(study, extended):
    rest = """params = { seed_nodes = [0], simulations = 5 }
    grid = { model = ["ripple", "wc"], hops = [1, 3] }"""
    assert "model=ripple, hops=3" in run_and_report(study, extended, "cascade.spread", rest)
    table = study.table("spread")
    assert table.query("model == 'ripple'").spread.tolist() == [3, 7]
    assert table.query("model == 'wc'").hops.isna().tolist() == [True]


def test_a_new_model_is_searched_on_fresh_simulations(study, extended):
    rest = """grid = { method = ["celf", "nsga2", "degree-discount"], scale = [1, 2] }
    [params]
    model = "ripple"
    hops = 2
    max_seed_fraction = 0.125
    simulations = 2
    samples = 1
    population = 20
    generations = 20"""
    finished = run(study, extended, "cascade.front", rest)
    assert finished.returncode == 0, finished.stderr
    fronts = study.table("fronts")
    assert set(fronts.fitness.dropna()) == {"fresh"}
    assert fronts.query("method == 'celf'").spread.tolist() == [5, 10, 15]
    assert fronts.query("scale == 1").spread.tolist() == [5, 10, 15]
    assert study.table("downscaled_fronts").spread.max() > 3


def test_a_new_method_and_a_new_model_take_costs_and_fairness(study, extended):
    rest = """
    params = { model = "ripple", costs = "fee", max_cost = 4, fair = true, simulations = 2 }
    grid = { method = ["thrifty", "celf", "degree", "random"], outlay = [0.5, 1] }"""
    assert "thrifty, outlay=0.5" in run_and_report(study, extended, "cascade.front", rest)
    fronts = study.table("fronts")
    assert fronts.cost.max() == 4
    largest = fronts.query("method == 'thrifty'").groupby("outlay").last()
    assert largest.cost.tolist() == [2, 4]
    # Nodes 0, 3, 6 and 9 reach their neighbours, of which only node 23 is on the other side.
    assert (largest.spread[1], largest.fairness[1]) == (12, 1 / 12)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ('method = "greedy"', "greedy works on reverse-reachable sets"),
        ('method = "celf", fitness = "sampled"', 'Use "fresh"'),
    ],
)
def test_what_the_model_cannot_do_is_refused_before_the_run(study, extended, params, message):
    rest = f'params = {{ model = "ripple", max_seed_fraction = 0.1, {params} }}'
    refused = run(study, extended, "cascade.front", rest)
    assert refused.returncode != 0
    assert message in " ".join(refused.stderr.split())
    assert not (study.out / "cells.parquet").exists()
