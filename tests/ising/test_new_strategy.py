"""A strategy is one new file and one line in the registry."""

import os
import shutil

import pytest

from support import ROOT

LARGEST_BLOCKS = """
from typing import Annotated

import numpy as np
import pydantic

from sweep.task import Integer, Settings, step
from sweep_tasks.ising.solvers.population import Field
from sweep_tasks.ising.strategies.common.controls import in_proportion
from sweep_tasks.ising.strategies.common.strategy import Strategy


class Parameters(Settings):
    how_many: Annotated[Integer, pydantic.Field(ge=1)] | None = pydantic.Field(
        1, description="How many blocks share the budget."
    )


@step("toy.largest_blocks")
def largest_blocks(*, population, how_many):
    blocks = population.blocks
    weights = np.zeros(len(blocks.sizes))
    weights[np.argsort(-blocks.sizes)[:how_many]] = 1
    return in_proportion(Field(weights, by_node=False), blocks)


def plan(problem):
    population = problem.system.structure.population
    return largest_blocks(population=population, how_many=problem.parameters.how_many)


STRATEGY = Strategy(
    name="largest-blocks",
    description="Spreads the budget evenly over the largest blocks.",
    parameters=Parameters,
    plan=plan,
    needs_blocks=True,
)
"""
CONFIG = """
task = "ising.control"
replicates = 2

[graphs.ring]
path = "edges.txt"
nodes = { path = "nodes.csv", id = "id" }
blocks = ["group"]

[params]
beta = 0.3
budget = 6

[grid]
strategy = ["uniform", "largest-blocks"]
how_many = [1, 2]
"""


def test_a_strategy_with_a_parameter_works_from_the_config_to_the_report(study):
    # The copy keeps modification times and numba's caches, so no kernel is compiled again.
    copy = shutil.copytree(ROOT / "tasks/sweep_tasks", study.folder / "package/sweep_tasks")
    (copy / "ising/strategies/largest_blocks.py").write_text(LARGEST_BLOCKS)
    registry, last_line = copy / "ising/strategies/registry.py", '        "snapshot",\n'
    new_line = '        "largest_blocks",\n'
    registry.write_text(registry.read_text().replace(last_line, last_line + new_line))

    def sweep(*arguments):
        result = study.command(*arguments, PYTHONPATH=f"{copy.parent}{os.pathsep}{ROOT}")
        assert result.returncode == 0, result.stderr
        return result.stdout + result.stderr

    study.write(
        CONFIG,
        edges_txt="".join(f"{node} {(node + 1) % 12}\n" for node in range(12)),
        nodes_csv="id,group\n" + "".join(f"{n},{g}\n" for n, g in enumerate("aaaaaabbbbcc")),
    )
    printed = sweep("run", study.config, "--out", study.out, "--workers", 0)
    assert "largest-blocks" in printed
    # The parameter is null under another strategy, so uniform's two cells are one.
    assert study.table("markup").how_many.fillna(0).tolist() == [0, 1, 2]
    fields = study.table("controls").groupby("how_many").field.agg(list)
    assert fields[1] == pytest.approx([1, 0, 0])
    assert fields[2] == pytest.approx([0.6, 0.6, 0])

    sweep("report", study.out)
    assert "largest-blocks, how_many=2" in (study.out / "report.html").read_text()
    listed = sweep("tasks", "ising.control")
    assert "largest-blocks: Spreads the budget evenly" in listed
    assert "how_many = 1\n      How many blocks share the budget." in listed
