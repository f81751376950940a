"""`sweep status` and `sweep prune`, which need the results folder and nothing else."""

from rich.filesize import decimal

from sweep.folder import ResultsFolder


def status(folder: ResultsFolder) -> list[str]:
    manifest, planned, store = folder.manifest(), folder.planned_keys(), folder.open_store()
    cells = len(planned["cells"])
    done = sum(all(key in store for key in keys) for keys in planned["cells"])
    failed = manifest["failed_cells"] if manifest["tables_current"] else 0
    stored = store.keys()
    unused = len(stored.difference(planned["steps"]))
    lines = [
        f"Task: {manifest['task']} (format version {manifest['format_version']})",
        f"Cells: {cells:,}; {done:,} done, {failed:,} failed, {cells - done - failed:,} pending",
        f"Store: {len(stored):,} steps in {decimal(store.size_in_bytes())}",
    ]
    if unused:
        lines.append(f"{unused:,} steps have left the config. `sweep prune` removes them.")
    if manifest["tables_current"]:
        lines.append(f"Tables: {', '.join(manifest['tables'])}")
    else:
        lines.append("Tables: out of date. A run is under way, or was killed and can be resumed.")
    return lines


def prune(folder: ResultsFolder) -> str:
    """Remove the stored steps that the last config run here has no use for."""
    folder.manifest()  # Only a run may create a results folder.
    with folder.writing():
        store, parsed, planned = (
            folder.open_store(),
            folder.open_parsed_files(),
            folder.planned_keys(),
        )
        steps, size = len(store.keys()), store.size_in_bytes() + parsed.size_in_bytes()
        store.prune(keep=set(planned["steps"]))
        parsed.prune(keep=planned["parsed_files"])
        freed = decimal(max(0, size - store.size_in_bytes() - parsed.size_in_bytes()))
        return f"Removed {steps - len(store.keys()):,} steps, and freed {freed}."
