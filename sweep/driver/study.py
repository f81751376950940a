"""Whether a config belongs to the study that a results folder holds."""

import os
from pathlib import Path

from sweep.core import codec
from sweep.core.errors import UserError
from sweep.execution.ray.job import job_environment
from sweep.planning.plan import Plan
from sweep.results.folder import PROVENANCE, ResultsFolder, Study, read_json


def study_of(plan: Plan, folder: ResultsFolder) -> Study:
    """Return what a folder records about the study of this plan."""
    file = plan.source.file and plan.source.file.resolve()
    paths = [spec.path for spec in plan.config.graphs.values() if spec.path and not file]
    digests = {network.graph.key for network in plan.networks}
    digests |= {codec.digest(os.fsencode(Path(path).resolve())) for path in paths}
    relative = None
    if file and folder.root.is_local:
        relative = os.path.relpath(file, Path(folder.root.path).resolve())
    return Study(
        task=plan.config.task,
        config=str(file) if file else None,
        config_from_folder=relative,
        graph_names=[*plan.config.graphs],
        graph_digests=sorted(digest.hex() for digest in digests),
        was_overridden=bool(plan.source.assignments),
    )


def held_study(folder: ResultsFolder) -> Study | None:
    """Return the study that a folder holds. A shared copy has only its provenance to tell."""
    if not folder.has_manifest():
        return None
    if study := folder.manifest().get("study"):
        return study
    if not (provenance := read_json(folder.root, PROVENANCE)):
        return None
    return Study(
        task=provenance["config"]["task"],
        config=None,
        config_from_folder=None,
        graph_names=[],
        graph_digests=[each["structure"] for each in provenance["inputs"].values()],
        was_overridden=False,
    )


def config_file(study: Study, folder: ResultsFolder) -> Path | None:
    """Return where the study's config file is now, if it can be found."""
    places = [Path(study["config"])] if study["config"] else []
    if study["config_from_folder"] and folder.root.is_local:
        places.insert(0, Path(folder.root.path, study["config_from_folder"]))
    return next((place.resolve() for place in places if place.is_file()), None)


def _is_same_study(held: Study, plan: Plan, folder: ResultsFolder) -> bool:
    new, held_file = study_of(plan, folder), config_file(held, folder)
    # Each Ray job has its own copy of the config, so there the path says nothing.
    if new["config"] and held_file and not job_environment().get("working_dir"):
        return new["config"] in (held["config"], str(held_file))
    # The file has been renamed or is on another machine, or one of the two is a dict.
    if new["task"] != held["task"]:
        return False
    if not set(new["graph_digests"]).isdisjoint(held["graph_digests"]):
        return True
    # A dict whose graph has been edited is the same study, if it names this folder itself.
    names_the_folder = not new["config"] and str(folder) != str(plan.source.default_out)
    return names_the_folder and not set(new["graph_names"]).isdisjoint(held["graph_names"])


def check_same_study(plan: Plan, folder: ResultsFolder) -> None:
    """Raise UserError if the folder holds the results of another study."""
    if (held := held_study(folder)) and not _is_same_study(held, plan, folder):
        origin = f"that of {held['config']}" if held["config"] else "with other graphs or task"
        raise UserError(
            f"{folder} holds another study ({held['task']}, {origin}). Choose another folder with "
            "--out, or give up its tables with --replace."
        )
