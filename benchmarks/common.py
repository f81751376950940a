"""What the benchmarks share."""

import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

CONFIGS = Path(__file__).parent.parent / "configs"


class Run(NamedTuple):
    seconds: float
    peak_bytes: int
    out: Path


def _memory(process: psutil.Process) -> int:
    """Of a process and all that it started, counting shared pages once."""
    total = 0
    for each in [process, *process.children(recursive=True)]:
        with contextlib.suppress(psutil.Error):
            total += each.memory_full_info().pss
    return total


@contextlib.contextmanager
def sweep_run(config_text: str, workers: int, watch_memory: bool = False) -> Iterator[Run]:
    """A whole `sweep run` into a new folder."""
    with tempfile.TemporaryDirectory() as folder:
        config, out, peak = Path(folder, "benchmark.toml"), Path(folder, "out"), 0
        config.write_text(config_text)
        command = [sys.executable, "-m", "sweep", "run", config, "--out", out]
        began = time.perf_counter()
        process = psutil.Popen([*command, "--workers", str(workers)], stderr=subprocess.DEVNULL)
        while watch_memory and process.poll() is None:
            peak = max(peak, _memory(process))
            time.sleep(0.5)
        if process.wait():
            raise SystemExit(f"the run failed:\n{config_text}")
        yield Run(time.perf_counter() - began, peak, out)


def median_seconds(work: Callable[[], object], rounds: int = 3) -> float:
    times = []
    for _ in range(rounds):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return sorted(times)[rounds // 2]
