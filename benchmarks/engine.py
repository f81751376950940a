"""The engine's own cost: trivial cells beside Ray Tune, a million cells, scaling and waiting.

Tune asks cloud metadata addresses where it is unless it finds Ray running, so it gets our Ray.
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

from common import CONFIGS, sweep_run, timed_run
from sweep.execution.ray.session import open_backend

TRIVIAL = """task = "model.py:add"
graphs.g.sbm = {{ sizes = [9], coupling = [[3]] }}
grid.a = {{ from = 0, to = 1, count = {thousands} }}
grid.b = {{ from = 0, to = 1, count = 1000 }}"""
MODEL = "def add(graph, rng, *, a: float, b: float):\n    return {'total': a + b}"
LONG = """task = "ising.control"
graphs.g.sbm = { sizes = [5000, 5000], coupling = [[10, 2.5], [2.5, 2.5]] }
params.budget = 1000
grid.beta_factor = { from = 0.5, to = 3, count = 160 }"""
TUNE_TRIALS = 300


def tune_seconds(folder: Path) -> float:
    """Per trial, without starting Ray."""
    with open_backend(2, None, ()):
        from ray import tune

        tuner = tune.Tuner(
            lambda config: {"total": config["a"] + 1},
            param_space={"a": tune.grid_search([*range(TUNE_TRIALS)])},
            tune_config=tune.TuneConfig(reuse_actors=True),
            run_config=tune.RunConfig(storage_path=str(folder), verbose=0),
        )
        began = time.perf_counter()
        assert not tuner.fit().errors
        return (time.perf_counter() - began) / TUNE_TRIALS


def overhead(folder: Path) -> None:
    (config := folder / "trivial.toml").write_text(TRIVIAL.format(thousands=100))
    ours, peer = (
        timed_run(config, folder / "small").seconds / 100_000,
        tune_seconds(folder / "tune"),
    )
    print(f"A trivial cell: {1e3 * ours:.3f} ms; Tune {1e3 * peer:.1f} ms; {peer / ours:.0f}x")


def million(folder: Path) -> None:
    (config := folder / "trivial.toml").write_text(TRIVIAL.format(thousands=1000))
    for what, options in [("plan", ["--dry-run"]), ("run", []), ("resume", [])]:
        run = timed_run(config, folder / "large", *options)
        print(
            f"A million cells, {what}: {run.seconds:.1f} s, driver {run.driver_bytes / 1e9:.2f} GB"
        )
    print(f"{sum(path.is_file() for path in run.out.rglob('*'))} files")


def _figure_4(replicates: int) -> str:
    text = (CONFIGS / "ising-figure-4.toml").read_text()
    text = text.replace("burn_in = 600_000\nsteps = 10_000\n", "")
    return text.replace("replicates = 15", f"replicates = {replicates}")


def scaling(folder: Path) -> None:
    seconds = []
    for workers in (1, 2):
        with sweep_run(_figure_4(40), workers) as run:
            seconds.append(run.seconds)
    print(f"One worker {seconds[0]:.0f} s, two {seconds[1]:.0f} s: {seconds[0] / seconds[1]:.2f}x")


def waiting(folder: Path) -> None:
    """The default, which starts Ray only if that pays, beside the better of the two fixed ways."""
    (long := folder / "long.toml").write_text(LONG)
    for config, workers, rounds in [(CONFIGS / "quickstart.toml", 0, 3), (long, 2, 1)]:
        default, fixed = (
            min(
                timed_run(config, Path(tempfile.mkdtemp(dir=folder)), *options).seconds
                for _ in range(rounds)
            )
            for options in ([], ["--workers", workers])
        )
        print(f"{config.stem}: {default:.1f} s, and {fixed:.1f} s with --workers {workers}")
    with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=str(folder / "kernels")):
        for turn in ("first", "second"):
            seconds = timed_run(CONFIGS / "cascade-quickstart.toml", folder / turn).seconds
            print(f"cascade-quickstart, the {turn} time: {seconds:.1f} s")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["overhead", "million", "scaling", "waiting"]:
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "model.py").write_text(MODEL)
            globals()[part](Path(scratch))
