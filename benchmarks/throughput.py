"""How many cores one driver keeps busy, for each task with its defaults on Brightkite.

A finished sweep is replayed with a pretend cluster that answers at once, with the recorded results
and times, in batches as long as for 1,000 workers. The driver's seconds are those of the replay,
plus Ray's for as many tasks, less those of a replay of two cells.
"""

import contextlib
import sys
import tempfile
import time
from collections.abc import Sequence
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

import sweep
from cascade_cases import graph_table
from sweep.config.config import config_from
from sweep.core import codec
from sweep.driver import runner
from sweep.driver.progress import console
from sweep.driver.run_state import RunState
from sweep.execution.batch import Batch, Outcome, Report
from sweep.execution.queue import batch_seconds
from sweep.execution.ray.session import open_backend
from sweep.planning.plan import Plan
from sweep.results.folder import ResultsFolder
from sweep.storage.store import Store

BETAS, CHANCES = {"beta_factor": {"from": 1, "to": 50}}, {"p": {"from": 0.02, "to": 0.1}}
CASES = {
    "ising.control, block": ({"budget": 100, "strategy": "block"}, BETAS, 128, 8),
    "ising.control, full": ({"budget": 100}, BETAS, 128, 8),
    "ising.control, optimal": ({"budget": 100, "strategy": "optimal"}, BETAS, 5, 1),
    "ising.phase": ({"level": "full"}, BETAS, 128, 1),
    "cascade.spread": ({"seed_nodes": [1, 2, 3]}, CHANCES, 32, 1),
    "cascade.front": ({}, CHANCES, 16, 1),
}


class Replay:
    workers = 1  # So that a small sweep fills its batches, as a large one would on many.

    def __init__(self, store: Store) -> None:
        self._store, self._reports = store, {}
        self.batches, self.work, self.own_seconds = 0, 0.0, 0.0

    def hold(self, value: Any) -> None: ...

    hold_graph = hold

    def has_room(self, in_flight: int) -> bool:
        return in_flight < 2 * self.workers

    def submit(self, batch: Batch, handles: Sequence[Any], memory: float) -> tuple[int, None]:
        began, reports = time.perf_counter(), []
        for call in batch.calls:
            keys = [codec.digest(batch.kind.identity + call.shared + own) for own in call.arguments]
            results = self._store.read(keys)
            seconds = sum(map(self._store.seconds_of, keys))
            reports.append(Report(seconds, [results.get(key, b"") for key in keys]))
            self.work += seconds
        self.batches += 1
        self._reports[self.batches] = Outcome(reports)
        self.own_seconds += time.perf_counter() - began
        return self.batches, None

    def collect(self, tickets: Sequence[int]) -> dict:
        return {ticket: self._reports.pop(ticket) for ticket in tickets}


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
    def timed(*arguments: Any) -> None:
        began = time.perf_counter()
        method(*arguments)
        into[method.__name__] = time.perf_counter() - began

    return mock.patch.object(owner, method.__name__, timed)


def replayed(config: dict, store: Store, per_task: float) -> np.ndarray:
    """Seconds: the workers', the driver's while they compute, and the driver's for the tables."""
    replay, seconds = Replay(store), {}
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch("sweep.driver.runner.open_backend", return_value=contextlib.nullcontext(replay)),
        mock.patch("sweep.execution.queue.batch_seconds", return_value=batch_seconds(1000)),
        timing(Plan.__init__, Plan, seconds),
        timing(RunState.compute, RunState, seconds),
        timing(RunState.finish, RunState, seconds),
    ):
        runner.run(config_from(config), folder, None, None)
    busy = seconds["__init__"] + seconds["compute"] - replay.own_seconds + per_task * replay.batches
    return np.array([replay.work, busy, seconds["finish"]])


def main() -> None:
    console.quiet, per_task = True, ray_seconds_per_task()
    graph = sweep.read_graph(**graph_table("brightkite"))
    bands = pd.DataFrame({"id": graph.ids, "band": np.arange(len(graph.ids)) % 10})
    graph = sweep.read_graph(graph, nodes=bands, blocks="band")
    print(f"A Ray task: {1e3 * per_task:.2f} ms. Cores kept busy while computing; with the tables")
    for name, (params, axis, cells, replicates) in CASES.items():
        if sys.argv[1:] and name not in sys.argv[1:]:
            continue
        base = {"task": name.partition(",")[0], "graphs": {"g": graph}, "params": params}
        configs = [
            base
            | {
                "replicates": replicates,
                "grid": {key: axis[key] | {"count": count} for key in axis},
            }
            for count in (2, cells)
        ]
        with tempfile.TemporaryDirectory() as folder:
            runner.run(config_from(configs[1]), folder, None, None)
            store = ResultsFolder(folder).open_store()
            few, many = (
                np.min([replayed(each, store, per_task) for _ in range(5)], axis=0)
                for each in configs
            )
        work, busy, tables = many - few
        print(
            f"{name}: {work / (cells - 2):.2f} s a cell; {work / busy:,.0f}; "
            f"{work / (busy + tables):,.0f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
