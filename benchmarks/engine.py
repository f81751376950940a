"""The engine's own cost: trivial cells beside Ray Tune, a million cells, scaling, and throughput.

Tune asks cloud metadata addresses where it is unless it finds Ray running, so it gets our Ray.
"""

import sys
import tempfile
import time
from pathlib import Path

from cascade_cases import GRAPHS
from common import CONFIGS, sweep_run, timed_run
from sweep.execution.session import open_backend
from sweep.folder import ResultsFolder

TRIVIAL = """task = "model.py:add"
graphs.g.sbm = {{ sizes = [9], coupling = [[3]] }}
grid.a = {{ from = 0, to = 1, count = {thousands} }}
grid.b = {{ from = 0, to = 1, count = 1000 }}"""
MODEL = "def add(graph, rng, *, a: float, b: float):\n    return {'total': a + b}"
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


def throughput(folder: Path) -> None:
    """Workers' seconds per second of the driver, less what a run of next to nothing takes."""
    graph = GRAPHS["brightkite"]
    table = f'graphs.g = {{ url = "{graph.url}", sha256 = "{graph.sha256}" }}'
    betas, chances = "grid.beta_factor = { from = 1, to = 50", "grid.p = { from = 0.02, to = 0.1"
    for task, fixed, axis, many in [
        ("ising.control", "replicates = 4\nparams.budget = 100", betas, 514),
        ("ising.phase", 'params.level = "full"', betas, 130),
        ("cascade.spread", "params.seed_nodes = [1, 2, 3]", chances, 258),
        ("cascade.front", "", chances, 66),
    ]:
        costs = []
        for count in (2, many):
            config = f'task = "{task}"\n{table}\n{fixed}\n{axis}, count = {count} }}'
            with sweep_run(config, 2) as run:
                store = ResultsFolder(run.out).open_store()
                costs.append((sum(map(store.seconds_of, store.keys())), run.driver_seconds))
        work, driver = (after - before for before, after in zip(*costs, strict=True))
        print(f"{task}: {work:.1f} s of work, {driver:.2f} s of the driver: {work / driver:,.0f}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["overhead", "million", "scaling", "throughput"]:
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "model.py").write_text(MODEL)
            globals()[part](Path(scratch))
