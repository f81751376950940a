"""`sweep run`: config, plan, steps, store, tables."""

import gc
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sweep.config.config import ConfigSource
from sweep.core.errors import UserError
from sweep.core.steps import Step, upstream
from sweep.driver.earlier_tables import EarlierTables
from sweep.driver.finished import is_finished, record_finished, sources_digest
from sweep.driver.progress import RunProgress, console
from sweep.driver.run_state import RunState
from sweep.driver.study import check_same_study
from sweep.execution.ray.job import job_environment
from sweep.execution.ray.session import open_backend
from sweep.networks.describe import describe_networks
from sweep.planning.plan import Goal, Plan, Window
from sweep.results.folder import ResultsFolder
from sweep.storage.directory import Location
from sweep.storage.store import Store

_CELLS_SHOWN = 20


@contextmanager
def _collecting_rarely() -> Iterator[None]:
    """Collect garbage rarely. A window is a million objects without cycles."""
    earlier = gc.get_threshold()
    gc.set_threshold(4_000_000, *earlier[1:])
    try:
        yield
    finally:
        gc.set_threshold(*earlier)


def _is_stored(goal: Goal, store: Store) -> bool:
    return all(step.key in store for step in goal.steps)


def missing_steps(window: Window, store: Store) -> list[Step]:
    """Return the steps that a window needs and the store lacks."""
    return upstream(window.ends(), lambda step: step.key in store)


def _overview(plan: Plan, counts: tuple[int, int] | None) -> list[str]:
    """Return the lines that open a run. `counts` are those of stored cells and missing steps."""
    draws = Counter(network.name for network in plan.networks)
    firsts = {network.name: network for network in reversed(plan.networks)}
    lines = [f"Graph {line}" for line in describe_networks([firsts[name] for name in draws])]
    lines += [f"Graph {name} has {count:,} variants." for name, count in draws.items() if count > 1]
    for reference, loaded in plan.functions.items():
        if loaded.change:
            kind, name = loaded.change
            lines.append(f"{reference} is computed again, because the {kind} {name} has changed.")
    cells, state = plan.cell_count, "planned as the run goes"
    if counts:
        state = f"{counts[0]:,} cells stored, {cells - counts[0]:,} to run in {counts[1]:,} steps"
    size = f"{cells:,} cells"
    if plan.grid.scenarios:
        size += f" x {len(plan.grid.scenarios):,} scenarios"
    return [*lines, f"{plan.config.task}: {size} x {plan.config.replicates:,} replicates; {state}"]


def _prepare(config: ConfigSource | Path, out: Location) -> tuple[Plan, ResultsFolder]:
    folder = ResultsFolder(out)
    inside = folder.root.is_local and Path(out).resolve().is_relative_to(Path.cwd())
    if inside and job_environment().get("working_dir"):
        raise UserError(
            f"{folder} is in the job's working folder, which Ray deletes. Give --out an absolute "
            "path, or s3://bucket/prefix."
        )
    folder.check_usable()
    return Plan(config, folder, with_cells=False), folder


def _tables_to_keep(
    plan: Plan, folder: ResultsFolder, store: Store, replace: bool
) -> EarlierTables | None:
    """Raise UserError if this run would lose the folder's tables, unless it may `replace` them."""
    if replace:
        return None
    check_same_study(plan, folder)
    earlier = EarlierTables(folder, store)
    earlier.check_not_narrowed(plan)
    return earlier


@_collecting_rarely()
def dry_run(config: ConfigSource | Path, out: Location, replace: bool = False) -> list[str]:
    """Return lines that say what a run would do. Nothing is written."""
    plan, folder = _prepare(config, out)
    plan.list_cells()
    store, lines, stored_cells = folder.open_store(), list[str](), 0
    _tables_to_keep(plan, folder, store, replace)
    stored, to_run, counted = Counter[str](), Counter[str](), set[int]()

    def names(steps: Iterable[Step]) -> Iterable[str]:
        """Of those that no earlier window had."""
        new = {hash(step.key): step.kind.name for step in steps if hash(step.key) not in counted}
        counted.update(new)
        return new.values()

    for window in plan.windows():
        store.expect([step.key for step in window.steps])
        to_run.update(names(missing := missing_steps(window, store)))
        left_out = {step.key for step in missing}
        stored.update(names(s for s in window.steps if s.key not in left_out and s.key in store))
        for cell in window.cells:
            if cell.failure:
                raise UserError(
                    f"{plan.label(cell.network, cell.parameters)}: {cell.failure.error}"
                )
            stored_cells += (done := not any(step.key in left_out for step in cell.steps))
            if len(lines) < _CELLS_SHOWN:
                label = plan.label(cell.network, cell.parameters)
                lines.append(f"  {cell.cell_id}  {'stored' if done else 'to run'}  {label}")
    if plan.cell_count > _CELLS_SHOWN:
        lines.append(f"  and {plan.cell_count - _CELLS_SHOWN:,} more cells")
    lines.append(f"{'Steps':<32}{'stored':>10}{'to run':>10}")
    lines += [f"  {name:<30}{stored[name]:>10,}{to_run[name]:>10,}" for name in stored | to_run]
    return _overview(plan, (stored_cells, to_run.total())) + lines


def _begin(plan: Plan, store: Store, state: RunState) -> None:
    window, counts = state.open_window(), None
    if window and plan.is_one_window:
        counts = 0, len(window.steps)
        if not store.is_empty():
            stored = sum(_is_stored(cell, store) for cell in window.cells)
            counts = stored, len(missing_steps(window, store))
    console.print("\n".join(_overview(plan, counts)))
    state.begin()


def _answer(folder: ResultsFolder) -> list[str]:
    # These need pandas, which a dry run should not wait for.
    from sweep.report.answer import answer_of, as_lines
    from sweep.report.reader import Tables
    from sweep.report.results_reader import ResultsReader

    results = ResultsReader(folder)
    return [*as_lines(answer_of(results.task, Tables(results)))]


def _finish(state: RunState, earlier: EarlierTables | None) -> bool:
    is_written = state.finish(earlier)
    if earlier and not is_written:
        console.print(
            f"The tables still hold the {earlier.finished_cells:,} cells of an earlier run, "
            f"because this one has finished only {state.count('done'):,}."
        )
    return is_written


def _conclude(
    plan: Plan, folder: ResultsFolder, answer: list[str] | None, failed_cells: int | None
) -> None:
    """Print a run's last lines.

    Args:
        answer: None if the run wrote no tables.
        failed_cells: None if no step failed.
    """
    shown = shlex.quote(str(folder))
    console.print(*answer or (), "", sep="\n")
    if answer is not None:
        console.print(f"Tables in {folder}: {', '.join(plan.task.all_tables)}")
    if failed_cells is not None:
        console.print(
            f"{failed_cells:,} of {plan.cell_count:,} cells failed, and the next run "
            f'tries them again. See: sweep query {shown} "select * from failures"',
            style="red",
        )
    else:
        console.print(f"Report: sweep report {shown}")
        console.print(
            f'Try: sweep query {shown} "select * from {next(iter(plan.task.all_tables))} limit 5"'
        )


@_collecting_rarely()
def run(
    config: ConfigSource | Path,
    out: Location,
    workers: int | None,
    address: str | None,
    replace: bool = False,
) -> bool:
    """Compute what the config asks for and `out` lacks. Return whether no cell failed."""
    if workers is not None and workers < 0:
        raise UserError(f"workers should be 0 or more, not {workers}.")
    if address and workers == 0:
        raise UserError("0 workers means no Ray, so it cannot be used with an address.")
    plan, folder = _prepare(config, out)
    if not replace and is_finished(plan, folder):
        console.print(
            f"Nothing has changed, and all {folder.manifest()['cells']:,} cells are done."
        )
        _conclude(plan, folder, _answer(folder), failed_cells=None)
        return True
    plan.list_cells()
    progress, sources = RunProgress(), None if plan.is_one_window else sources_digest(plan, folder)
    with folder.writing() as check_lock:
        store = folder.open_store()
        earlier = _tables_to_keep(plan, folder, store, replace)
        if replace:
            folder.remove_report()
        state = RunState(plan, folder, store, progress, check_lock)
        _begin(plan, store, state)
        with ThreadPoolExecutor(1) as writer, progress, ExitStack() as ray:
            try:
                backend = open_backend(workers, address, plan.packages, console.print)
                state.compute(lambda: ray.enter_context(backend))
            except KeyboardInterrupt:
                console.print("Stopping. Finished work is stored: run the same command to resume.")
                raise
            finally:
                # In a thread, because Ray takes half a second to stop.
                finished = writer.submit(_finish, state, earlier)
        is_written = finished.result()
        if (
            sources
            and is_written
            and state.count("done") == plan.cell_count
            and not progress.failures
        ):
            record_finished(plan, folder, sources)
        summary = _answer(folder) if is_written else None
    _conclude(plan, folder, summary, state.count("failed") if progress.failures else None)
    return not progress.failures
