"""How many cores one driver keeps busy, for each task with its defaults on Brightkite.

A finished sweep is replayed with a pretend cluster that answers at once, with the recorded results
and times, in batches as long as for 1,000 workers. It really encodes the rows that it is sent. The
driver's seconds are those of the replay with all that it pickles and unpickles, plus Ray's for as
many tasks, less those of a replay of two cells. All are seconds of CPU, in every thread.
"""

import contextlib
import pickle
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from time import process_time as clock
from typing import Any
from unittest import mock

import cloudpickle
import numpy as np
import pandas as pd

import sweep
from cascade_cases import graph_table
from sweep.config.config import config_from
from sweep.core.steps import StepKind
from sweep.driver import runner
from sweep.driver.encoding import encode_rows
from sweep.driver.progress import console
from sweep.driver.run_state import RunState
from sweep.execution.backend import Backend, Submitted
from sweep.execution.batch import Batch, Call, Outcome, Report, run_batch
from sweep.execution.queue import batch_seconds
from sweep.execution.ray.session import open_backend
from sweep.planning.plan import Plan
from sweep.results.folder import ResultsFolder
from sweep.storage.store import Store

SURVEYS = [f"answer_{number}" for number in range(48)]


def betas(count: int) -> dict:
    return {"beta_factor": np.linspace(1, 50, count).tolist()}


def chances(count: int) -> dict:
    return {"p": np.linspace(0.02, 0.1, count).tolist()}


CASES = {
    "ising.control, block": ({"budget": 100, "strategy": "block"}, betas(12)),
    "ising.control, full": ({"budget": 100}, betas(34)),
    "ising.control, optimal": ({"budget": 100, "strategy": "optimal"}, betas(5)),
    "ising.phase": ({"level": "full"}, betas(1536)),
    "ising.fit": ({}, {"observed": SURVEYS}),
    "cascade.spread": ({"seed_nodes": [1, 2, 3]}, chances(24)),
    "cascade.front": ({}, chances(24)),
    "cascade.block": ({}, chances(6)),
}


def pickled(value: Any) -> tuple[bytes, list[bytes]]:
    """Copy a value as Ray does into its object store."""
    buffers = []
    data = cloudpickle.dumps(value, 5, buffers.append)
    return data, [bytes(each) for each in buffers]


def unpickled(data: bytes, buffers: list[bytes]) -> Any:
    return pickle.loads(data, buffers=buffers)


class Replay(Backend):
    workers = 2  # So that a small sweep fills its batches, as a large one would on many.

    def __init__(self, store: Store) -> None:
        self._store, self._outcomes = store, {}
        self.batches, self.work, self.own_seconds = 0, 0.0, 0.0

    def hold(self, value: Any) -> Any:
        return pickled(value)

    def hold_graph(self, edges: Any) -> None:
        return None

    def has_room(self, in_flight: int) -> bool:
        return in_flight < 2 * self.workers

    def _recorded(self, kind: StepKind, call: Call) -> Report:
        keys = [kind.key_of(call.shared, own) for own in call.arguments]
        results = self._store.read(keys)
        seconds = sum(map(self._store.seconds_of, keys))
        return Report(seconds, [results.get(key, b"") for key in keys])

    def submit(self, batch: Batch, handles: Sequence[Any], memory: float) -> Submitted:
        pickled(batch)
        began = clock()
        if batch.kind is encode_rows:
            outcome, _ = run_batch(batch, [unpickled(*each) for each in handles], expendable=False)
        else:
            reports = [self._recorded(batch.kind, call) for call in batch.calls]
            followed = [self._recorded(each.kind, each.call) for each in batch.followers]
            outcome = Outcome(reports, followed=dict(enumerate(followed)))
        self.work += sum(each.seconds for each in [*outcome.reports, *outcome.followed.values()])
        self.batches += 1
        self._outcomes[self.batches] = pickled(outcome)
        self.own_seconds += clock() - began
        return Submitted(self.batches, batch.unstored_keys())

    def collect(self, tickets: Sequence[int]) -> dict:
        return {ticket: unpickled(*self._outcomes.pop(ticket)) for ticket in tickets}


def ray_seconds_per_task(count: int = 5000) -> float:
    """Of the driver's CPU, in all its threads."""
    with open_backend(2, None, ()):
        import ray

        task, held = ray.remote(num_returns=2)(lambda *_: (b"", None)), ray.put(0)
        ray.get(task.remote(held))
        began = time.process_time()
        for reference in [task.remote(bytes(2000), held)[0] for _ in range(count)]:
            ray.get(reference)
        return (time.process_time() - began) / count


def timing(method: Any, owner: type, into: dict[str, float]) -> Any:
    def timed(*arguments: Any, **keywords: Any) -> None:
        began = clock()
        method(*arguments, **keywords)
        into[method.__name__] = clock() - began

    return mock.patch.object(owner, method.__name__, timed)


def replayed(config: dict, store: Store, per_task: float) -> np.ndarray:
    """Return the workers' seconds, the driver's, and the bytes of the results folder."""
    replay, seconds = Replay(store), {}
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch("sweep.driver.runner.open_backend", return_value=contextlib.nullcontext(replay)),
        mock.patch("sweep.execution.queue.batch_seconds", return_value=batch_seconds(1000)),
        mock.patch("sweep.driver.run_state.MANY_WORKERS", replay.workers),
        timing(Plan.__init__, Plan, seconds),
        timing(Plan.list_cells, Plan, seconds),
        timing(RunState.compute, RunState, seconds),
        timing(RunState.finish, RunState, seconds),
    ):
        runner.run(config_from(config), folder, None, None)
        size = sum(path.stat().st_size for path in Path(folder).rglob("*"))
    busy = sum(seconds.values()) - replay.own_seconds + per_task * replay.batches
    return np.array([replay.work, busy, size])


def configs_of(name: str, graph: Any) -> list[dict]:
    """Return the case with its first and last cells, and with all."""
    params, grid = CASES[name]
    base = {"task": name.partition(",")[0], "graphs": {"g": graph}, "params": params}
    ends = {key: [values[0], values[-1]] for key, values in grid.items()}
    return [base | {"grid": each} for each in (ends, grid)]


def banded_brightkite() -> Any:
    graph = sweep.read_graph(**graph_table("brightkite"))
    answers = np.random.default_rng(0).choice([-1, 1], (len(graph.ids), len(SURVEYS)))
    nodes = pd.DataFrame(answers, columns=SURVEYS)
    nodes.insert(0, "id", graph.ids)
    return sweep.read_graph(graph, nodes=nodes.assign(band=nodes.index % 10), blocks="band")


def measure(name: str, graph: Any, folder: str, per_task: float) -> None:
    configs, (values,) = configs_of(name, graph), CASES[name][1].values()
    runner.run(config_from(configs[1]), folder, 0, None)
    store = ResultsFolder(folder).open_store()
    few, many = (
        np.min([replayed(each, store, per_task) for _ in range(7)], axis=0) for each in configs
    )
    work, busy, size = (many - few) / (len(values) - 2)
    print(
        f"{name}: a cell takes {work:.2f} s, {1e3 * busy:.2f} ms of the driver's and "
        f"{size / 1e3:,.0f} kB. {work / busy:,.0f} cores",
        flush=True,
    )


@mock.patch("sweep.core.compiling.clock_without", clock)
def main() -> None:
    console.quiet, per_task, graph = True, ray_seconds_per_task(), banded_brightkite()
    print(f"A Ray task: {1e3 * per_task:.2f} ms")
    for name in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as folder:
            measure(name, graph, folder, per_task)


if __name__ == "__main__":
    main()
