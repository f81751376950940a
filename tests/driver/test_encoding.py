"""Rows that workers encode make the same tables as those that the driver encodes."""

import contextlib
import pickle

import pytest

from support import assert_same_tables, interrupt
from sweep.core import codec
from sweep.core.errors import UserError
from sweep.driver import runner
from sweep.driver.encoding import encode_rows
from sweep.driver.window_writer import WindowWriter
from sweep.execution.backend import Cause, InlineBackend, Mishap
from sweep.storage import store as store_module

GRAPH = "graphs.g.sbm = { sizes = [40, 40], coupling = [[5, 1], [1, 2]] }"
FRAMES = f'task = "m.py:f"\n{GRAPH}\ngrid.x = {[*range(12)]}'
# Later cells bring a new column, and turn one of whole numbers into fractions.
MODEL = """import numpy as np, pandas as pd
def f(graph, rng, *, x: int):
    frame = pd.DataFrame({"y": np.arange(x * 40) / (2 if x > 6 else 1), "z": x if x < 9 else x / 2})
    return frame.assign(late="yes") if x == 10 else frame"""
CONFIGS = {
    "frames": FRAMES,
    "ising": f"""task = "ising.control"\nreplicates = 2\n{GRAPH}
        params = {{ budget = 9, burn_in = 100, steps = 100 }}
        grid.beta_factor = [1, 2, 3, 4, 5]""",
    "fronts": f"""task = "cascade.front"\n{GRAPH}
        params.method = "degree"
        grid.p = [0.1, 0.2, 0.3]""",
}


class LastFirst(InlineBackend):
    """Stands for several workers, which return batches in the opposite order."""

    workers = 3

    def __init__(self, loses_errands=False):
        self.errands, self._loses_errands, self._outcomes = 0, loses_errands, {}

    def has_room(self, in_flight):
        return in_flight < 6

    def submit(self, batch, handles, memory):
        if is_errand := batch.kind is encode_rows:
            self.errands += 1
            handles = pickle.loads(pickle.dumps(handles))
        ticket, value = super().submit(batch, handles, memory)
        lost = is_errand and self._loses_errands and Mishap(Cause.WORKER_DIED, "died", "")
        self._outcomes[ticket] = lost or self._outcome
        return ticket, value

    def collect(self, tickets):
        return {tickets[-1]: self._outcomes.pop(tickets[-1])}


@pytest.fixture
def run_on(study, monkeypatch):
    """Returns a function that runs the study on a backend, with each cell's rows sent alone."""

    def run(backend):
        monkeypatch.setattr("sweep.driver.tables.PORTION_BYTES", 1)
        monkeypatch.setattr("sweep.results.fragments._SMALL_BYTES", 2000)
        monkeypatch.setattr(runner, "open_backend", lambda *_: contextlib.nullcontext(backend))
        return runner.run(study.config, study.out, None, None)

    return run


@pytest.mark.parametrize("name", CONFIGS)
@pytest.mark.parametrize("loses_errands", [False, True])
def test_the_tables_are_the_same(study, run_on, name, loses_errands):
    assert study.write(CONFIGS[name], m_py=MODEL).run(study.folder / "plain")
    assert run_on(backend := LastFirst(loses_errands))
    assert backend.errands >= 3
    assert_same_tables(study.out, study.folder / "plain")


def test_several_windows_are_encoded_at_once(study, run_on, request):
    assert study.write(FRAMES, m_py=MODEL).run(study.folder / "plain")
    request.getfixturevalue("small_windows")
    assert run_on(LastFirst())
    assert_same_tables(study.out, study.folder / "plain")


def test_a_run_that_is_stopped_while_rows_are_out_still_writes_them(study, run_on, monkeypatch):
    assert study.write(FRAMES, m_py=MODEL).run(study.folder / "plain")
    interrupt(monkeypatch, WindowWriter, "_append", calls=4)
    with pytest.raises(KeyboardInterrupt):
        run_on(LastFirst())
    assert_same_tables(study.out, study.folder / "plain")
    assert not [*(study.out / "store" / "pieces").iterdir()]


def test_rows_that_do_not_fit_fail_their_cell_alone(study, run_on, monkeypatch):
    study.write(f'task = "toy"\n{GRAPH}\ngrid.x = [1, 2, 3]')
    import toy_task

    def rows(*, degrees, states):
        return {"islands": {"state": ["text" if states[0] > 2.5 * degrees.sum() else 1.0]}}

    monkeypatch.setattr(toy_task.rows, "function", rows)
    assert not run_on(LastFirst())
    assert study.table("cells").status.tolist() == ["done", "done", "failed"]
    assert study.table("failures").step.tolist() == ["writing its rows"]


def test_the_store_is_compressed(study):
    assert study.write(FRAMES, m_py=MODEL).run()
    store = study.store()
    values = store.read(store.keys()).values()
    assert 3 * store.size_in_bytes() < sum(len(codec.encode(codec.decode(v))) for v in values)


@pytest.mark.slow
def test_real_workers_encode_rows(study, monkeypatch):
    assert study.write(CONFIGS["ising"]).run(study.folder / "plain")
    monkeypatch.setattr("sweep.driver.tables.PORTION_BYTES", 1)
    monkeypatch.setattr(WindowWriter, "_encode_here", None)
    monkeypatch.setattr("sweep.driver.run_state._SHOWING_SECONDS", (1e9, 1e9))
    assert runner.run(study.config, study.out, 2, None)
    assert_same_tables(study.out, study.folder / "plain")


@pytest.mark.parametrize("fails", [False, True])
def test_records_that_another_thread_writes_are_not_lost(study, monkeypatch, fails):
    assert study.write(FRAMES, m_py=MODEL).run(study.folder / "plain")
    monkeypatch.setattr("sweep.driver.run_state._FLUSH_BYTES", 1)
    if fails:
        interrupt(monkeypatch, store_module, "write_part", calls=1, error=UserError("No space"))
    with pytest.raises(UserError) if fails else contextlib.nullcontext():
        study.run()
    assert study.run()
    assert_same_tables(study.out, study.folder / "plain")
    assert len(study.store().keys()) == 12
    assert not study.missing()
