"""`sweep status` and `sweep prune`."""

from contextlib import nullcontext
from datetime import timedelta

from rich.filesize import decimal

from sweep.core.errors import UserError
from sweep.results.folder import ResultsFolder


def status(folder: ResultsFolder) -> list[str]:
    """Return lines that say how far the last run has got, and what the store holds."""
    manifest, store = folder.manifest(), folder.open_store()
    stored = store.keys()
    unused, planned, done = set(stored), 0, 0
    for window in folder.planned_keys():
        planned += len(window["cells"])
        done += sum(map(stored.issuperset, window["cells"]))
        unused.difference_update(window["steps"])
    cells, failed = manifest.get("cells", planned), manifest["failed_cells"]
    lines = [
        f"Task: {manifest['task']} (format version {manifest['format_version']})",
        f"Cells: {cells:,}; {done:,} done, {failed:,} failed, {cells - done - failed:,} pending",
        f"Store: {len(stored):,} steps in {decimal(store.size_in_bytes())}",
    ]
    if config := manifest.get("study", {}).get("config"):
        lines.insert(1, f"Config: {config}")
    if unused and planned == cells:
        lines.append(
            f"The last run did not use {len(unused):,} steps. `sweep prune` removes those that "
            "have left the config file too."
        )
    if manifest["tables_current"]:
        lines.append(f"Tables: {', '.join(manifest['tables'])}")
    else:
        lines.append("Tables: out of date. A run is under way, or stopped and can be resumed.")
    return lines


def _keys_of_config_file(folder: ResultsFolder) -> set[bytes]:
    """Return what the study's config needs as it is written now, without any `--set`."""
    from sweep.driver.study import config_file
    from sweep.planning.plan import Plan  # Slow to import, and `status` does not need it.

    study = folder.manifest().get("study")
    file = study and config_file(study, folder)
    if study and study["config"] and not file and study["was_overridden"]:
        raise UserError(
            f"the last run in {folder} had --set, and its config {study['config']} is gone, so "
            "what that needs is not known. Run the config from where it is now."
        )
    if not file:
        return set()
    try:
        plan = Plan(file, folder)
    except UserError as error:
        raise UserError(f"nothing was removed, because the config has a mistake: {error}") from None
    return {step.key for window in plan.windows() for step in window.steps} | {*plan.parsed.used}


def _keys_in_use(folder: ResultsFolder) -> set[bytes]:
    last_run = [*folder.planned_keys()]
    cells = sum(len(window["cells"]) for window in last_run)
    if cells != folder.manifest().get("cells", cells):
        raise UserError(
            f"the last run in {folder} was stopped before it had planned every cell, so what it "
            "needs is not known. Resume it first."
        )
    used = _keys_of_config_file(folder)
    for window in last_run + (
        [] if folder.manifest()["tables_current"] else folder.keys_of_tables()
    ):
        used.update(window["steps"], window["parsed_files"])
    return used


def prune(folder: ResultsFolder, dry_run: bool = False) -> str:
    """Remove the stored steps that neither the config file, the last run nor the tables need."""
    folder.manifest()  # Only a run may create a results folder.
    with nullcontext() if dry_run else folder.writing():
        used, store, parsed = _keys_in_use(folder), folder.open_store(), folder.open_parsed_files()
        unused = store.keys() - used
        size = sum(each.size_of(key) for each in (store, parsed) for key in each.keys() - used)
        work = timedelta(seconds=round(sum(map(store.seconds_of, unused))))
        amount = f"{len(unused):,} steps, which took {work} to compute and {decimal(size)} to store"
        if dry_run:
            return f"Would remove {amount}."
        store.prune(keep=used)
        parsed.prune(keep=used)
        checkpoints = folder.open_checkpoints()
        checkpoints.discard(set(checkpoints.keys()) - used)
        return f"Removed {amount}."
