"""With no number of workers, a run starts in its own process, and calls for Ray when that pays."""

import os
import signal
import time

import pytest

from support import assert_same_tables, finish, wait_until
from sweep.driver import runner
from sweep.execution import gradual
from sweep.execution.backend import InlineBackend, Outlook
from sweep.execution.ray import session

GRAPH = "graphs.g.sbm = { sizes = [60, 60], coupling = [[5, 1], [1, 2]] }"
CASCADES = f"""task = "cascade.spread"
{GRAPH}
params.seed_nodes = [1, 2]
grid.p = [0.05, 0.1, 0.2]"""


@pytest.fixture
def ray_starts(monkeypatch):
    """Counts the starts of Ray on a machine of 4 CPUs. The steps still run in this process."""
    starts = []
    monkeypatch.setattr(session, "usable_cpus", lambda: 4)
    monkeypatch.setattr(session, "_on_ray", lambda *_, **__: starts.append(1) or InlineBackend())
    return starts


@pytest.mark.parametrize(
    ("cpus", "spent", "outlook", "starts"),
    [
        (8, 0.5, Outlook(600, 100), False),  # Too early to tell.
        (8, 2, Outlook(600, 100), True),
        (8, 2, Outlook(12, 100), True),
        (2, 2, Outlook(12, 100), False),  # So early, the estimate counts for less.
        (2, 6, Outlook(12, 100), True),
        (8, 2, Outlook(600, 1), False),  # One step after another.
        (1, 2, Outlook(600, 100), False),
        (8, 2, Outlook(None, 100), False),
        (8, 6, Outlook(None, 100), True),
    ],
)
def test_ray_starts_only_if_it_saves_more_than_it_costs(cpus, spent, outlook, starts):
    backend = gradual.GradualBackend(_TwoWorkers, cpus)
    backend._seconds_spent = spent
    backend.foresee(outlook)
    assert (backend.workers == 2) == starts


class _TwoWorkers(InlineBackend):
    workers = 2


@pytest.mark.parametrize(
    ("config", "starts"),
    [
        (CASCADES, 0),
        (f"{CASCADES}\ncell_limits.seconds = 100", 1),
        (f"{CASCADES}\ncell_limits.memory_gb = 1e6", 1),
        (f'task = "model.py:f"\n{GRAPH}', 1),
        (f'task = "toy"\n{GRAPH}\nparams.x = 1', 1),
    ],
)
def test_only_built_in_steps_run_in_the_driver(study, ray_starts, monkeypatch, config, starts):
    monkeypatch.setattr(gradual, "_TRIAL_SECONDS", 1000)
    study.write(config, model_py="def f(graph, rng):\n    return {}")
    assert runner.run(study.config, study.out, workers=None, address=None)
    assert len(ray_starts) == starts


def test_ray_starts_in_the_middle_of_a_long_step(study, ray_starts, monkeypatch):
    run_here = gradual.run_here

    def until_ray_starts(batch, held):
        while batch.kind.name == "toy.epoch" and not ray_starts:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return run_here(batch, held)

    deadline = time.monotonic() + 60
    monkeypatch.setattr(gradual, "run_here", until_ray_starts)
    monkeypatch.setattr(gradual, "OUR_PACKAGES", ["toy_task"])
    monkeypatch.setattr(gradual, "_TRIAL_SECONDS", 0.3)
    monkeypatch.setattr(gradual, "RAY_START_SECONDS", 0.1)
    study.write(f'task = "toy"\n{GRAPH}\ngrid.x = {[*range(12)]}')
    assert runner.run(study.config, study.out, workers=None, address=None)
    assert ray_starts == [1]


@pytest.mark.slow
def test_a_run_that_moves_to_ray_half_way_gives_the_same_tables(study, monkeypatch, capsys):
    assert study.write(CASCADES).run(study.folder / "plain")

    def foresee(backend, _):
        """Once a value that is not stored has been made here, and Ray must be given it."""
        if not backend._ray and made_here and backend._thread is None:
            backend._bring_in_ray()

    made_here, run_here = [], gradual.run_here

    def noting(batch, held):
        made_here.extend([1] * (not batch.kind.stored))
        return run_here(batch, held)

    monkeypatch.setattr(gradual, "run_here", noting)
    monkeypatch.setattr(gradual.GradualBackend, "foresee", foresee)
    assert runner.run(study.config, study.out, workers=None, address=None)
    assert "Starting" in capsys.readouterr().err
    assert_same_tables(study.out, study.folder / "plain")


def test_ctrl_c_stops_a_step_in_the_driver(study):
    study.write(
        f'task = "ising.control"\n{GRAPH}\nparams = {{ beta = 1, budget = 5, burn_in = 1e11 }}'
    )
    one_cpu = {"SLURM_CPUS_PER_TASK": "1"}
    process = study.start_run(**one_cpu)
    wait_until(lambda: study.store().keys(), process)
    os.kill(process.pid, signal.SIGINT)
    result = finish(process, seconds=25)
    assert (result.returncode, "Traceback" in result.stderr) == (130, False)
    assert study.table("cells").status.tolist() == ["pending"]
