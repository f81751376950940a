import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")
# Or Ray's workers would wait for the tests that run beside them.
os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112

from support import PLUGIN, Study, kill_with_children, wait_until  # noqa: E402
from sweep.config.config import GraphSpec  # noqa: E402
from sweep.core.settings import validate  # noqa: E402
from sweep.inputs.load import load_network  # noqa: E402
from sweep.results.folder import ResultsFolder  # noqa: E402


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(PLUGIN)
    return Study(tmp_path)


def _folder_named_by(variable):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set")
    return Path(os.environ[variable]).resolve()


@pytest.fixture(scope="session")
def data():
    """Real networks."""
    return _folder_named_by("SWEEP_DATA")


@pytest.fixture(scope="session")
def reference():
    """Published and independently computed results."""
    return _folder_named_by("SWEEP_REFERENCE")


@pytest.fixture
def disturbed_runs(study):
    """Runs a config plainly into `study.out`, and returns the folders of four other ways."""

    def run_all(config, narrower_config):
        outs = one, two, killed, widened = [study.folder / name for name in "abcd"]
        assert study.write(narrower_config).run(widened)
        assert study.write(config).run()
        assert study.run(widened)
        assert study.command_run("--workers", 1, out=one).returncode == 0
        assert study.command_run("--workers", 2, out=two).returncode == 0

        steps = len(study.store().keys())
        process = study.start_run("--workers", 2, out=killed)
        wait_until(lambda: len(ResultsFolder(killed).open_store().keys()) > steps // 8, process)
        kill_with_children(process)
        assert not (killed / "cells.parquet").exists()
        kept = ResultsFolder(killed).open_store()
        assert study.command_run("--workers", 2, out=killed).returncode == 0
        # A step that ran again would have another timing.
        resumed = ResultsFolder(killed).open_store()
        assert all(resumed.seconds_of(key) == kept.seconds_of(key) for key in sorted(kept.keys()))
        return outs

    return run_all


@pytest.fixture
def load(tmp_path):
    """Return a function that writes a graph's file and any node table, and loads the network.

    Its further keywords are the keys of a [graphs.NAME] table.
    """

    def load(edges=None, name="edges.txt", table=None, seed=0, **spec):
        if edges is not None:
            (tmp_path / name).write_bytes(edges.encode() if isinstance(edges, str) else edges)
        if table is not None:
            (tmp_path / "nodes.csv").write_text(table)
            spec.setdefault("nodes", "nodes.csv")
        if not {"sbm", "url", "data"} & spec.keys():
            spec["path"] = name
        return load_network("g", validate(GraphSpec, spec), tmp_path, seed)

    return load


@pytest.fixture
def small_windows(monkeypatch):
    monkeypatch.setattr("sweep.planning.plan.WINDOW_STEPS", 3)
    monkeypatch.setattr("sweep.planning.plan.WINDOW_CELLS", 2)
    monkeypatch.setattr("sweep.driver.tables.PORTION_BYTES", 1)
