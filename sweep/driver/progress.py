"""What a run shows while it works, all on stderr."""

import time
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from sweep.execution.batch import Failure

# Names and errors come from users' files, so nothing in them is markup.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

_FAILURES_SHOWN = 10
_LOG_SECONDS = 10.0


class RunProgress:
    """A bar on a terminal, and a line now and then in a log."""

    def __init__(self) -> None:
        self.failures = 0
        self._has_told_of_compiling = False
        self._logged_at = time.monotonic()
        self._bar = Progress(
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("steps"),
            TimeElapsedColumn(),
            TextColumn("{task.description}"),
            console=console,
            transient=True,
            refresh_per_second=4,
            redirect_stdout=False,
            disable=not console.is_terminal,
        )
        self._row = self._bar.add_task("starting", total=None)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if console.is_terminal:
            self._bar.stop()

    def advanced(self, steps: int, left: int, seconds_left: float | None, share: float) -> None:
        """Show the progress. The counts are for the `share` of cells planned so far."""
        done, total = steps - left, round(steps / share)
        eta = "ETA unknown"
        if seconds_left is not None:
            eta = f"ETA {timedelta(seconds=round(seconds_left))}"
        self._bar.update(self._row, completed=done, total=total, description=eta)
        if not console.is_terminal and time.monotonic() > self._logged_at + _LOG_SECONDS:
            self._logged_at = time.monotonic()
            about = "about " if share < 1 else ""
            console.print(f"{done:,} of {about}{total:,} steps, {eta}")

    def compiling(self) -> None:
        if not self._has_told_of_compiling:
            self._has_told_of_compiling = True
            console.print("Compiling the inner loops. They are kept, so later runs start at once.")

    def failed(self, label: str, failure: Failure) -> None:
        """Count a failed cell, and print it if it is among the first few."""
        self.failures += 1
        if self.failures <= _FAILURES_SHOWN:
            console.print(f"Failed: {label}: {failure.error}", style="red")
        elif self.failures == _FAILURES_SHOWN + 1:
            console.print("More cells are failing. The `failures` table will list all.")
