"""A third party's task, with the shapes that the engine must carry: lanes, epochs and faults."""

import os
import signal
import time
from pathlib import Path

import numpy as np

from sweep.task import Integer, NodeId, Number, Settings, Table, Task, step


class Parameters(Settings):
    x: Number
    islands: Integer = 1
    epochs: Integer = 1
    pause: Number = 0.0


def _faulty(fault, x):
    """Faults come from the environment, so that a later run can be free of them."""
    return str(x) in os.environ.get(fault, "").split()


@step("toy.degrees", stored=False)
def degrees(*, graph):
    return graph.degrees


@step("toy.seed", version=int(os.environ.get("TOY_VERSION", 1)), shared=("degrees",), lanes=4)
def seed(*, degrees, x, island):
    if any(_faulty("TOY_RAISES", each) for each in x):
        raise ValueError("no [bold]good[/bold]")
    if any(_faulty("TOY_CRASHES", each) for each in x):
        os.kill(os.getpid(), signal.SIGKILL)
    return [each * degrees.sum() + number for each, number in zip(x, island, strict=True)]


@step("toy.epoch", shared=("pause",), lanes=3)
def epoch(*, pause, own, migrant):
    if marker := os.environ.get("TOY_STARTED"):
        Path(marker).touch()
    time.sleep(pause)
    return [(3 * a + b) / 4 + 1 for a, b in zip(own, migrant, strict=True)]


@step("toy.rows")
def rows(*, degrees, states):
    hubs = np.full(len(states), np.argmax(degrees))
    return {"islands": {"island": np.arange(len(states)), "state": states, "hub": hubs}}


def plan(cell):
    given, shared = cell.parameters, degrees(graph=cell.network.graph)
    states = [seed(degrees=shared, x=given.x, island=number) for number in range(given.islands)]
    for _ in range(given.epochs):
        states = [
            epoch(pause=given.pause, own=state, migrant=states[number - 1])
            for number, state in enumerate(states)
        ]
    return [rows(degrees=shared, states=states)]


TASK = Task(
    description="A toy.",
    parameters=Parameters,
    tables={"islands": Table("A row per island.", {"island": int, "state": float, "hub": NodeId})},
    plan=plan,
)
