"""Windows, checkpoints, time limits, and reading a run that has not ended."""

import errno
import json
import os

import pytest

import sweep
from support import assert_same_tables, interrupt, kill_with_children, wait_until
from sweep.cli import upkeep
from sweep.core.errors import UserError
from sweep.driver import runner
from sweep.driver.run_state import RunState
from sweep.execution.scheduler import Scheduler
from sweep.planning.plan import Plan
from sweep.results.folder import ResultsFolder

GRAPH = "graphs.g.sbm = { sizes = [40, 40], coupling = [[6, 1], [1, 3]] }"
SWEEPS = {
    "control": f"""task = "ising.control"
        replicates = 2
        {GRAPH}
        params = {{ budget = 9, burn_in = 2500, steps = 1500, trace_points = 3, start = "random" }}
        grid = {{ beta = [0.1, 0.3], strategy = ["full", "snapshot", "canceller"] }}
        zip.sbm_draw = [0, 1]""",
    "phase": f"""task = "ising.phase"
        {GRAPH}
        params = {{ level = "monte-carlo", starts = 3, burn_in = 2500, steps = 1500 }}
        grid.beta = [0.1, 0.3, 0.5, 0.7]""",
    "islands": f"""task = "cascade.front"
        {GRAPH}
        grid.scale = [1, 2]
        [params]
        method = "nsga2"
        max_seed_fraction = 0.2
        islands = 2
        generations = 9
        migration_interval = 4""",
    "own": f"""task = "model.py:changing"
        {GRAPH}
        grid.x = [1, 2, 3, 4, 5, 6, 7, 8, 1]""",
}
MODEL = """import time
def changing(graph, rng, *, x: int):
    return {"number": x if x < 4 else x / 2, "mixed": x > 1 if x < 4 else "a", f"c{x % 5}": x}
def sleepy(graph, rng, *, x: float):
    try:
        time.sleep(x)
    except Exception:
        pass
    return {"slept": x}"""


@pytest.mark.parametrize("name", SWEEPS)
def test_windows_change_no_table(study, request, name):
    assert study.write(SWEEPS[name], model_py=MODEL).run(study.folder / "whole")
    expected = runner.dry_run(study.config, study.out)
    request.getfixturevalue("small_windows")
    assert not Plan(study.config).is_one_window
    assert sorted(runner.dry_run(study.config, study.out)) == sorted(expected)
    assert study.run()
    assert_same_tables(study.out, study.folder / "whole")
    assert "Removed 0 steps" in upkeep.prune(ResultsFolder(study.out))


@pytest.mark.parametrize(("owner", "name"), [(Scheduler, "advance"), (Plan, "_steps")])
def test_an_interrupted_run_lists_every_cell(study, small_windows, monkeypatch, owner, name):
    interrupt(monkeypatch, owner, name, calls=4)
    with pytest.raises(KeyboardInterrupt):
        study.write(SWEEPS["own"], model_py=MODEL).run()
    cells = study.table("cells")
    assert cells.x.tolist() == [*range(1, 9)]
    assert "pending" in set(cells.status)


def test_prune_keeps_what_a_killed_run_had_not_planned_yet(study, small_windows, monkeypatch):
    assert study.write(SWEEPS["own"], model_py=MODEL).run()
    interrupt(monkeypatch, RunState, "compute", calls=0)
    interrupt(monkeypatch, RunState, "finish", calls=0)
    with pytest.raises(KeyboardInterrupt):  # It is wider, as an unchanged sweep does not run again.
        study.write(SWEEPS["own"].replace("8, 1]", "8, 9]")).run()
    with pytest.raises(UserError, match="Resume it first"):
        upkeep.prune(ResultsFolder(study.out))


def test_a_shared_step_that_fails_fails_the_cells_of_every_window(
    study, small_windows, monkeypatch
):
    monkeypatch.setenv("TOY_RAISES", "2.0")
    config = f'task = "toy"\n{GRAPH}\ngrid = {{ epochs = [1, 2, 3, 4, 5], x = [1, 2] }}'
    assert not study.write(config).run()
    assert study.table("cells").status.tolist() == ["done", "failed"] * 5


@pytest.mark.parametrize("name", ["control", "phase", "islands"])
def test_pausing_changes_no_table(study, monkeypatch, name):
    assert study.write(SWEEPS[name]).run(study.folder / "unpaused")
    monkeypatch.setattr("sweep.execution.scheduler.PAUSE_SECONDS", 0)
    monkeypatch.setattr("sweep_tasks.ising.solvers.runs.STEPS_BETWEEN_PAUSES", 700)
    interrupt(monkeypatch, Scheduler, "_pause", calls=5)
    # Narrower, so that the next run has lanes that are under way beside new ones.
    with pytest.raises(KeyboardInterrupt):
        study.write(SWEEPS[name].replace("[0.1, 0.3", "[0.3")).run()
    checkpoints = ResultsFolder(study.out).open_checkpoints()
    spent = {key: checkpoints.seconds_of(key) for key in checkpoints.keys()}  # noqa: SIM118
    assert spent
    assert study.write(SWEEPS[name]).run()
    assert_same_tables(study.out, study.folder / "unpaused")
    assert all(study.store().seconds_of(key) > seconds for key, seconds in spent.items())
    assert not [*(study.out / "store" / "checkpoints").iterdir()]


def test_a_cell_past_its_time_limit_fails_alone_and_is_tried_again(study):
    config = f'task = "model.py:sleepy"\n{GRAPH}\ngrid.x = [0, 0.6, 0.001]\n'
    assert not study.write(config + "cell_limits.seconds = 0.3", model_py=MODEL).run()
    assert study.table("cells").status.tolist() == ["done", "failed", "done"]
    assert "cell_limits.seconds" in study.table("failures").error.item()
    assert study.write(config).run()


def test_the_time_limit_adds_up_a_cell_s_epochs(study):
    config = f'task = "toy"\n{GRAPH}\nparams = {{ x = 1, pause = 0.1 }}\ngrid.epochs = [1, 9]\n'
    assert not study.write(config + "cell_limits.seconds = 0.6").run()
    assert study.table("cells").status.tolist() == ["done", "failed"]


def test_query_and_status_during_a_run_and_after_its_death(study):
    config = f'task = "model.py:sleepy"\n{GRAPH}\ngrid.x = [0, 2.1, 600]'
    run = study.write(config, model_py=MODEL).start_run("--workers", 0)
    wait_until(lambda: [*study.out.glob("store/pieces/cells*")], run)
    during = study.command("query", study.out, "select slept from results", "--format", "json")
    assert "2 done, 0 failed, 1 pending" in study.command("status", study.out).stdout
    kill_with_children(run)
    assert json.loads(during.stdout) == [{"slept": 0}, {"slept": 2.1}]
    assert "has not ended" in during.stderr
    assert sweep.load(study.out).cells.status.tolist() == ["done", "done", "pending"]


@pytest.mark.parametrize("writes", [0, 2, 3, 5, 8, 11])
def test_a_disk_that_fills_at_any_write(study, monkeypatch, writes):
    assert study.write(SWEEPS["own"], model_py=MODEL).run(study.folder / "roomy")
    with monkeypatch.context() as patch:
        interrupt(patch, os, "fsync", writes, OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)))
        with pytest.raises(UserError, match=r"No space left on device.*intact"):
            study.run()
    assert not [*study.out.rglob("*unfinished")]
    assert study.run()
    assert_same_tables(study.out, study.folder / "roomy")
