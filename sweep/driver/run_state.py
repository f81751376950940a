"""A run under way: the windows that are open, and what it writes as it goes."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from sweep.core import codec, compiling
from sweep.core.allocation import memory_bytes
from sweep.core.libraries import numerical_versions
from sweep.core.steps import Step
from sweep.driver import tables
from sweep.driver.earlier_tables import EarlierTables
from sweep.driver.progress import RunProgress
from sweep.driver.provenance import provenance
from sweep.driver.study import study_of
from sweep.driver.window_writer import Send, WindowWriter
from sweep.execution.backend import Backend
from sweep.execution.batch import Failure
from sweep.execution.scheduler import Scheduler
from sweep.execution.values import Values
from sweep.planning.plan import Goal, Plan, Window
from sweep.results import table_files
from sweep.results.folder import (
    PROVENANCE,
    PROVENANCE_OF_PIECES,
    PlannedKeys,
    ResultsFolder,
    write_json,
)
from sweep.storage.locks import Check
from sweep.storage.store import Store

# The least and the most seconds between two flushes of the store, and between two writings of the
# rows so far. Within those bounds, each chore takes this share of the driver's time.
_FLUSH_SECONDS, _SHOWING_SECONDS, _CHORE_SHARE = (0.2, 5.0), (2.0, 600.0), 0.04
_FLUSH_BYTES = 16_000_000
MANY_WORKERS = 16  # With this many, the driver's time is so scarce that they encode even few rows.
# Rows on their way to a worker and back then take a third of the driver's memory at most.
_BYTES_PER_ERRAND = 10 * tables.PORTION_BYTES
# The store's small files are merged when there are more than this, during a run and after it.
_SMALL_PARTS_DURING, _SMALL_PARTS_AFTER = 500, 4


# A run that is told to stop goes on looking for stored cells for this long. The rest are pending.
_LAST_PLANNING_SECONDS = 1.0
_NEVER_STORED = bytes(16)  # Stands for the keys of a cell that could not be planned.


class _Chore:
    """Work that is done now and then. The longer it takes, the less often that is."""

    def __init__(self, work: Callable[[], None], seconds: tuple[float, float]) -> None:
        self._work, self._seconds = work, seconds
        self._due = time.monotonic() + seconds[0]

    def do_if_due(self) -> None:
        if (began := time.monotonic()) >= self._due:
            self._work()
            least, most = self._seconds
            ended = time.monotonic()
            self._due = ended + min(max(least, (ended - began) / _CHORE_SHARE), most)


class _PlannedWindow(NamedTuple):
    """What is remembered of a window once it has been planned."""

    encoded_keys: bytes
    cells: int
    end: int  # The position of the next window's first grid point.


class _OpenWindow:
    """A window whose cells are being computed."""

    def __init__(self, window: Window) -> None:
        self.window = window
        self.awaited = [step.key for goal in reversed(window.goals) for step in goal.steps]
        self.failures: dict[bytes, Failure] = {}

    @cached_property
    def goals_of(self) -> dict[bytes, list[Goal]]:
        goals = defaultdict(list)
        for goal in self.window.goals:
            for step in goal.steps:
                goals[step.key].append(goal)
        return goals


class RunState:
    def __init__(
        self, plan: Plan, folder: ResultsFolder, store: Store, progress: RunProgress, check: Check
    ) -> None:
        self._plan, self._folder, self._store = plan, folder, store
        self._progress, self._check_lock = progress, check
        self._windows = plan.windows()
        self._open: list[_OpenWindow] = []
        self._closing: dict[_OpenWindow, WindowWriter] = {}  # Workers are encoding their rows.
        self._most_errands = max(2, int(memory_bytes() / _BYTES_PER_ERRAND))
        self._planned: list[_PlannedWindow] = []
        self._compiled_before = compiling.count()
        self._recorded = self._shown_at = -1
        self._statuses: dict[int, Counter[str]] = {}  # Of the cells, by window.

    def count(self, status: str) -> int:
        """Return how many of the cells written so far are done, failed or pending."""
        return sum(statuses[status] for statuses in self._statuses.values())

    def open_window(self) -> Window | None:
        """Plan the next window of cells and return it, or None if there is no other."""
        if window := next(self._windows, None):
            for cell in window.goals:
                if cell.failure:
                    self._report_failure(cell, cell.failure)
            listed = [cell for cell in window.cells if cell.is_planned or cell.failure]
            keys = PlannedKeys(
                cells=[[step.key for step in cell.steps] or [_NEVER_STORED] for cell in listed],
                steps=[step.key for step in window.steps],
                parsed_files=self._plan.parsed.used,
            )
            self._store.expect(keys["steps"])
            entry = _PlannedWindow(codec.encode(keys), len(keys["cells"]), window.end)
            self._open.append(_OpenWindow(window))
            self._planned.append(entry)
        return window

    def begin(self) -> None:
        """Record in the folder that this run has begun. The first window must be open."""
        plan, folder = self._plan, self._folder
        names = sorted({*folder.manifest()["tables"], *plan.task.all_tables})
        table_files.remove_pieces(folder)
        folder.remember_plan_of_tables()
        write_json(folder.pieces, PROVENANCE_OF_PIECES, provenance(plan, with_axes=False))
        folder.update_manifest(
            task=plan.config.task,
            tables=names,
            tables_current=False,
            failed_cells=0,
            cells=plan.cell_count,
            study=study_of(plan, folder),
        )
        self._record_plan()
        plan.parsed.store_new()

    def _record_plan(self) -> None:
        if self._recorded < len(self._planned):
            self._folder.write_planned_keys(each.encoded_keys for each in self._planned)
            self._recorded = len(self._planned)

    def _report_failure(self, goal: Goal, failure: Failure) -> None:
        self._progress.failed(self._plan.label(goal.network, goal.parameters), failure)

    def _on_failure(self, step: Step, failure: Failure) -> None:
        for each in self._open:
            for goal in each.goals_of.get(step.key, ()):
                if not any(own.key in each.failures for own in goal.steps):
                    self._report_failure(goal, failure)
            if step.key in each.goals_of:
                each.failures[step.key] = failure

    def _writer(self, each: _OpenWindow) -> WindowWriter:
        self._check_lock()
        self._store.flush()  # No row is shown that a crash could take back.
        rows = tables.WindowRows(self._plan, each.window, self._store, each.failures)
        return WindowWriter(self._folder, each.window.number, rows)

    def _write(
        self, each: _OpenWindow, writer: WindowWriter, send: Send | None = None, room: int = 0
    ) -> bool:
        """Go on writing a window's rows as a piece of each table. Return whether that is done."""
        known_failures = set(each.failures)
        if is_written := writer.advance(send, room):
            self._statuses[each.window.number] = writer.statuses
        for key in each.failures.keys() - known_failures:  # Their rows did not fit the tables.
            for goal in each.goals_of[key]:
                self._report_failure(goal, each.failures[key])
        return is_written

    def _close(self, each: _OpenWindow, scheduler: Scheduler) -> None:
        """Write a window that is complete, or begin to if workers are to encode its rows."""
        writer = self._writer(each)
        if scheduler.running_workers() >= (2 if writer.has_many_rows else MANY_WORKERS):
            self._closing[each] = writer
        else:
            self._write(each, writer)
        self._open.remove(each)

    def _go_on_closing(self, scheduler: Scheduler) -> None:
        for each, writer in [*self._closing.items()]:
            most = min(2 * scheduler.backend.workers, self._most_errands)
            room = most - sum(len(other.errands) for other in self._closing.values())
            if self._write(each, writer, scheduler.send, room):
                del self._closing[each]

    def _flush(self) -> None:
        self._check_lock()
        self._store.flush()
        self._store.compact(_SMALL_PARTS_DURING)

    def _show(self, finished_steps: int) -> None:
        """Write the rows so far, for `query` and `status`, unless no step has finished since."""
        if finished_steps != self._shown_at:
            self._shown_at = finished_steps
            for each in self._open:
                self._write(each, self._writer(each))
            self._record_plan()
            self._folder.update_manifest(failed_cells=self.count("failed"))

    def _wants_a_window(self, scheduler: Scheduler) -> bool:
        """Return whether to plan more cells now, because the workers will soon run out."""
        if self._planned_share() == 1:
            return False
        if not self._open and not self._closing:
            return True
        if max(len(self._open), len(self._closing)) >= 4 + scheduler.backend.workers // 100:
            return False
        if not self._open:
            return True
        if not scheduler.unmet_needs:
            return False
        return scheduler.is_starved() or 2 * len(scheduler.unmet_needs) < len(
            self._open[-1].window.steps
        )

    def compute(self, open_backend: Callable[[], Backend]) -> None:
        """Run every step that the store lacks, writing each window when it is complete."""
        plan, store = self._plan, self._store
        checkpoints = self._folder.open_checkpoints()
        scheduler = Scheduler(
            store,
            Values(store),
            checkpoints,
            plan.ledger,
            plan.config.cell_limits,
            open_backend,
            self._on_failure,
        )
        unfinished = scheduler.unmet_needs
        flushing = _Chore(self._flush, _FLUSH_SECONDS)
        showing = _Chore(lambda: self._show(scheduler.admitted - len(unfinished)), _SHOWING_SECONDS)
        scheduler.admit(self._open[0].window.ends())
        while True:
            for each in [*self._open]:
                while each.awaited and each.awaited[-1] not in unfinished:
                    each.awaited.pop()
                if not each.awaited:
                    self._close(each, scheduler)
            self._go_on_closing(scheduler)
            if self._wants_a_window(scheduler) and (window := self.open_window()):
                scheduler.admit(window.ends())
                continue
            if not self._open and not self._closing:
                return
            scheduler.advance()
            if store.unwritten_bytes > _FLUSH_BYTES:
                self._check_lock()
                store.begin_flush()
            flushing.do_if_due()
            showing.do_if_due()
            self._look_ahead(scheduler)

    def _look_ahead(self, scheduler: Scheduler) -> None:
        share, backend = self._planned_share(), scheduler.backend
        backend.foresee(outlook := scheduler.outlook(share))
        seconds = outlook.seconds and outlook.seconds / backend.workers
        self._progress.advanced(scheduler.admitted, len(scheduler.unmet_needs), seconds, share)
        if scheduler.has_compiled or compiling.count() > self._compiled_before:
            self._progress.compiling()

    def _planned_share(self) -> float:
        return sum(each.cells for each in self._planned) / self._plan.cell_count

    def finish(self, earlier: EarlierTables | None) -> bool:
        """Write the tables, with any cell that is not finished as pending.

        Return False if the `earlier` tables had to stay in place instead.
        """
        plan, folder = self._plan, self._folder
        self._check_lock()
        # An interruption may have ended the old iterator.
        next_window, start = len(self._planned), self._planned[-1].end
        self._windows = plan.windows(next_window, start, _LAST_PLANNING_SECONDS)
        for each, writer in self._closing.items():
            writer.abandon()
            if each not in self._open:
                self._open.append(each)
        while self._open or self.open_window():
            self._write(each := self._open.pop(), self._writer(each))
        self._record_plan()
        folder.update_manifest(failed_cells=self.count("failed"))
        has_ended = not self.count("pending")
        if earlier and earlier.must_stay(self.count("done"), has_ended):
            if not has_ended:  # Otherwise they are needed, for the failures.
                table_files.remove_pieces(folder)
            return False

        specs = plan.task.all_tables
        table_files.join_pieces(folder, [name for name in specs if not specs[name].compares_cells])
        for name, groups in tables.compared_rows(plan, partial(table_files.read_table, folder)):
            table_files.write_table(folder, name, groups)
        for name in set(folder.manifest()["tables"]) - specs.keys():
            table_files.remove_table(folder, Path(name).name)
        write_json(folder.root, PROVENANCE, provenance(plan))
        folder.update_manifest(tables=[*specs], tables_current=True, libraries=numerical_versions())
        folder.forget_plan_of_tables()
        table_files.remove_pieces(folder)
        self._store.compact(_SMALL_PARTS_AFTER)
        return True
