"""Processes that compile kernels on idle cores, ahead of the steps that will need them."""

import subprocess
import sys
import threading
from collections.abc import Sequence

_MOST_PROCESSES = 6  # A sweep needs about a dozen kernels.


class Compilers:
    """They only fill the cache, so nothing depends on how far they get."""

    def __init__(self, step_names: Sequence[str], idle_cpus: int) -> None:
        """`step_names` are in the order in which their steps will run."""
        count = min(idle_cpus, _MOST_PROCESSES)
        # With -P, a user's file in the working folder cannot stand in for a module.
        command = [sys.executable, "-P", "-m", "sweep_tasks.usual_kernels"]
        self._processes = [
            subprocess.Popen(
                [*command, str(number), str(count), *step_names],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            for number in range(count)
        ]

    def close(self) -> None:
        """Tell them to stop after the kernels that they are at, without waiting for that."""
        for process in self._processes:
            process.terminate()
            threading.Thread(target=process.wait, daemon=True).start()
