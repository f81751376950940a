"""`sweep status` and `sweep prune`, which need the results folder and nothing else."""

from rich.filesize import decimal

from sweep.errors import UserError
from sweep.folder import ResultsFolder


def status(folder: ResultsFolder) -> list[str]:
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
    if unused and planned == cells:
        lines.append(f"{len(unused):,} steps have left the config. `sweep prune` removes them.")
    if manifest["tables_current"]:
        lines.append(f"Tables: {', '.join(manifest['tables'])}")
    else:
        lines.append("Tables: out of date. A run is under way, or was killed and can be resumed.")
    return lines


def prune(folder: ResultsFolder) -> str:
    """Remove the stored steps that the last config run here has no use for."""
    folder.manifest()  # Only a run may create a results folder.
    with folder.writing():
        used, cells = set[bytes](), 0
        for window in folder.planned_keys():
            used.update(window["steps"], window["parsed_files"])
            cells += len(window["cells"])
        if cells != folder.manifest().get("cells", cells):
            raise UserError(
                f"the last run in {folder} was killed before it had planned every cell, so what it "
                "needs is not known. Resume it first."
            )
        store, parsed = folder.open_store(), folder.open_parsed_files()
        steps, size = len(store.keys()), store.size_in_bytes() + parsed.size_in_bytes()
        store.prune(keep=used)
        parsed.prune(keep=used)
        checkpoints = folder.open_checkpoints()
        checkpoints.discard(set(checkpoints.keys()) - used)
        freed = decimal(max(0, size - store.size_in_bytes() - parsed.size_in_bytes()))
        return f"Removed {steps - len(store.keys()):,} steps, and freed {freed}."
