"""A first run says that it compiles, and has other processes compile ahead of it."""

import pytest

from sweep.core.steps import KINDS
from sweep.execution.compilers import Compilers
from sweep.planning.registry import find_task, task_names
from sweep_tasks.usual_kernels import BY_STEP

CONFIG = """task = "ising.control"
graphs.g.sbm = { sizes = [40, 40], coupling = [[5, 1], [1, 2]] }
params = { beta_factor = 0.5, budget = 9, burn_in = 100, steps = 100 }"""
# Each process notes the kernels that it compiles.
WITNESS = """import os, sys
from numba.core import event

class Witness(event.Listener):
    def on_start(self, _): ...
    def on_end(self, ended):
        if "_kernel" in (function := ended.data["dispatcher"].py_func).__module__:
            print(os.getpid(), function.__qualname__, file=open("compiled", "a"), flush=True)

event.register("numba:compile", Witness())"""


def test_kernels_are_listed_under_steps_that_exist():
    for name in task_names():
        find_task(name)
    assert BY_STEP.keys() <= KINDS.keys()


@pytest.mark.slow
def test_only_the_first_run_compiles_and_no_kernel_twice(study):
    study.write(CONFIG, sitecustomize_py=WITNESS)
    cold = {"NUMBA_CACHE_DIR": str(study.folder / "cache"), "PYTHONPATH": str(study.folder)}
    first, second = (study.command_run(out=study.folder / name, **cold) for name in "ab")
    assert (first.returncode, second.returncode) == (0, 0)
    assert ("Compiling" in first.stderr, "Compiling" in second.stderr) == (True, False)
    kernels = [line.split()[1] for line in (study.folder / "compiled").read_text().splitlines()]
    assert len(kernels) == len(set(kernels)) > 3


@pytest.mark.slow
def test_compilers_fill_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    compilers = Compilers(["unknown", "ising.mean_field", "cascade.advice"], idle_cpus=2)
    assert [process.wait() for process in compilers._processes] == [0, 0]
    assert len([*tmp_path.rglob("*.nbc")]) == 2
