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
_MEASURED = """import atexit, resource, sys, time
from sweep.cli.commands import main
usage = lambda: (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time())
atexit.register(lambda: print(*usage(), file=sys.stderr))
main()"""


class Run(NamedTuple):
    seconds: float
    peak_bytes: int  # Of all its processes together.
    driver_bytes: int
    driver_seconds: float  # Of CPU, in all the driver's threads.
    out: Path


def _memory(process: psutil.Process) -> int:
    """Of a process and all that it started, counting shared pages once."""
    total = 0
    for each in [process, *process.children(recursive=True)]:
        with contextlib.suppress(psutil.Error):
            total += each.memory_full_info().pss
    return total


def timed_run(config: Path, out: Path, *options: object, watch_memory: bool = False) -> Run:
    """A whole `sweep run`."""
    command = [sys.executable, "-c", _MEASURED, "run", config, "--out", out, *map(str, options)]
    began, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=log)
        while watch_memory and process.poll() is None:
            peak = max(peak, _memory(process))
            time.sleep(0.5)
        failed, seconds = process.wait(), time.perf_counter() - began
        log.seek(0)
        if failed:
            raise SystemExit(log.read())
        kilobytes, cpu = log.read().split()[-2:]
    return Run(seconds, peak, 1024 * int(kilobytes), float(cpu), out)


@contextlib.contextmanager
def sweep_run(config_text: str, workers: int, watch_memory: bool = False) -> Iterator[Run]:
    """The same, into a new folder."""
    with tempfile.TemporaryDirectory() as folder:
        (config := Path(folder, "benchmark.toml")).write_text(config_text)
        yield timed_run(
            config, Path(folder, "out"), "--workers", workers, watch_memory=watch_memory
        )


def median_seconds(work: Callable[[], object], rounds: int = 3) -> float:
    times = []
    for _ in range(rounds):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return sorted(times)[rounds // 2]
