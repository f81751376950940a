"""What a run shows while it works, all on stderr."""

import time
from collections import defaultdict
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from sweep.execution.batch import Failure
from sweep.plan import Goal, Plan
from sweep.steps import Step

# Names and errors come from users' files, so nothing in them is markup.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

_FAILURES_SHOWN = 10
_LOG_SECONDS = 10.0


class RunProgress:
    """A bar on a terminal, and a line now and then in a log. It also keeps the failures."""

    def __init__(self, plan: Plan, steps: int) -> None:
        self.failures: dict[bytes, Failure] = {}
        self._plan, self._steps = plan, steps
        self._goals_of: dict[bytes, list[Goal]] = defaultdict(list)
        for goal in plan.goals:
            for step in goal.steps:
                self._goals_of[step.key].append(goal)
        self._failed_goals: set[int] = set()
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
        self._row = self._bar.add_task("starting", total=steps)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if console.is_terminal:
            self._bar.stop()

    def advanced(self, steps_left: int, seconds_left: float | None) -> None:
        done = self._steps - steps_left
        eta = f"ETA {'unknown' if seconds_left is None else timedelta(seconds=round(seconds_left))}"
        self._bar.update(self._row, completed=done, description=eta)
        if not console.is_terminal and time.monotonic() > self._logged_at + _LOG_SECONDS:
            self._logged_at = time.monotonic()
            console.print(f"{done:,} of {self._steps:,} steps, {eta}")

    def failed(self, step: Step, failure: Failure) -> None:
        for goal in self._goals_of.get(step.key, ()):
            self.failures[step.key] = failure
            if id(goal) in self._failed_goals:
                continue
            self._failed_goals.add(id(goal))
            if len(self._failed_goals) <= _FAILURES_SHOWN:
                console.print(f"Failed: {self._plan.label(goal)}: {failure.error}", style="red")
            elif len(self._failed_goals) == _FAILURES_SHOWN + 1:
                console.print("More cells are failing. The `failures` table will list all.")
