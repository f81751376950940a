"""`sweep run`: config, plan, steps, store, tables."""

import itertools
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sweep.config import ConfigSource
from sweep.errors import UserError
from sweep.execution.batch import Failure
from sweep.execution.scheduler import Scheduler
from sweep.execution.session import open_backend
from sweep.folder import PlannedKeys, ResultsFolder
from sweep.plan import Goal, Plan, make_plan
from sweep.progress import RunProgress, console
from sweep.provenance import provenance
from sweep.steps import Step
from sweep.store import Record, Store
from sweep.tables import write_tables

_CELLS_SHOWN = 20


def _is_stored(goal: Goal, store: Store) -> bool:
    return all(step.key in store for step in goal.steps)


def _missing_steps(plan: Plan, store: Store) -> list[Step]:
    return plan.steps(skip=lambda step: step.key in store)


def _overview(plan: Plan, store: Store, missing: Sequence[Step]) -> list[str]:
    stored = sum(_is_stored(cell, store) for cell in plan.cells)
    networks = [goal.network for goal in plan.graphs]
    graphs = [[*same] for _, same in itertools.groupby(networks, lambda network: network.name)]
    return [
        *(
            f"Graph {each[0]}" + f"; the first of {len(each):,}" * (len(each) > 1)
            for each in graphs
        ),
        f"{plan.config.task}: {len(plan.cells):,} cells x {plan.config.replicates:,} replicates; "
        f"{stored:,} cells stored, {len(plan.cells) - stored:,} to run in {len(missing):,} steps",
    ]


def _prepare(config: ConfigSource | Path, out: Path) -> tuple[Plan, ResultsFolder]:
    folder = ResultsFolder(out)
    folder.check_usable()
    return make_plan(config, folder.open_parsed_files()), folder


def dry_run(config: ConfigSource | Path, out: Path) -> list[str]:
    """What a run would do. Nothing is written."""
    plan, folder = _prepare(config, out)
    store = folder.open_store()
    missing = _missing_steps(plan, store)
    lines = _overview(plan, store, missing)
    for cell in plan.cells[:_CELLS_SHOWN]:
        state = "stored" if _is_stored(cell, store) else "to run"
        lines.append(f"  {cell.cell_id}  {state}  {plan.label(cell)}")
    if len(plan.cells) > _CELLS_SHOWN:
        lines.append(f"  and {len(plan.cells) - _CELLS_SHOWN:,} more cells")
    to_run = Counter(step.kind.name for step in missing)
    stored = Counter(step.kind.name for step in plan.steps() if step.key in store)
    lines.append(f"{'Steps':<32}{'stored':>10}{'to run':>10}")
    lines += [f"  {name:<30}{stored[name]:>10,}{to_run[name]:>10,}" for name in stored | to_run]
    return lines


def _begin(plan: Plan, folder: ResultsFolder) -> None:
    tables = sorted({*folder.manifest()["tables"], *plan.task.all_tables})
    folder.update_manifest(task=plan.config.task, tables=tables, tables_current=False)
    cells = [[step.key for step in cell.steps] for cell in plan.cells]
    steps = [step.key for step in plan.steps()]
    folder.write_planned_keys(PlannedKeys(cells=cells, steps=steps, parsed_files=plan.parsed.used))
    if new := plan.parsed.new:
        folder.open_parsed_files().add([Record(key, 0, each.encode()) for key, each in new.items()])


def _finish(
    plan: Plan, store: Store, failures: Mapping[bytes, Failure], folder: ResultsFolder
) -> int:
    """Write the tables. Returns the number of cells that failed."""
    write_tables(plan, store, failures, folder)
    tables = list(plan.task.all_tables)
    for name in set(folder.manifest()["tables"]) - set(tables):
        folder.table_path(Path(name).name).unlink(missing_ok=True)
    folder.write_json("provenance.json", provenance(plan))
    failed = sum(any(step.key in failures for step in cell.steps) for cell in plan.cells)
    folder.update_manifest(tables=tables, tables_current=True, failed_cells=failed)
    store.compact()
    return failed


def run(config: ConfigSource | Path, out: Path, workers: int | None, address: str | None) -> bool:
    """Compute what the config asks for and `out` lacks. Returns whether nothing failed."""
    if workers is not None and workers < 0:
        raise UserError(f"workers should be 0 or more, not {workers}.")
    if address and workers == 0:
        raise UserError("0 workers means no Ray, so it cannot be used with an address.")
    plan, folder = _prepare(config, out)
    with folder.writing():
        store = folder.open_store()
        missing = _missing_steps(plan, store)
        console.print("\n".join(_overview(plan, store, missing)))
        _begin(plan, folder)
        progress = RunProgress(plan, len(missing))
        packages = {step.kind.__module__.partition(".")[0] for step in missing}
        with (
            ThreadPoolExecutor(1) as writer,
            progress,
            open_backend(workers if missing else 0, address, packages) as backend,
        ):
            try:
                Scheduler(missing, store, backend, progress).run()
            except KeyboardInterrupt:
                console.print("Stopping. Finished work is stored: run the same command to resume.")
                raise
            finally:
                # In a thread, because Ray takes half a second to stop.
                finished = writer.submit(_finish, plan, store, progress.failures, folder)
        failed = finished.result()
        summary = plan.task.summarise(folder.read_table)

    query = f"sweep query {shlex.quote(str(out))}"
    console.print("", *summary, sep="\n")
    console.print(f"Tables in {out}: {', '.join(plan.task.all_tables)}")
    if progress.failures:
        console.print(
            f"{failed:,} of {len(plan.cells):,} cells failed, and the next run tries them again. "
            f'See: {query} "select * from failures"',
            style="red",
        )
    else:
        console.print(f"Report: sweep report {shlex.quote(str(out))}")
        console.print(f'Try: {query} "select * from {next(iter(plan.task.all_tables))} limit 5"')
    return not progress.failures
