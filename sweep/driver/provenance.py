"""What it takes to repeat a run."""

import platform
from datetime import UTC, datetime
from typing import Any

from sweep.config.grid import varying
from sweep.core.installed import installed_version, requirements_of
from sweep.core.libraries import numerical_versions
from sweep.core.redaction import redacted
from sweep.planning.plan import Plan
from sweep.results.folder import FORMAT_VERSION

_DISTRIBUTION = "influence-sweep"


def _traced(plan: Plan, kind: str) -> dict[str, str]:
    """Return the fingerprints of the files or packages that users' functions were seen to use."""
    return {
        dependency.name: fingerprint
        for loaded in plan.functions.values()
        for dependency, fingerprint in sorted(loaded.trace.fingerprints.items())
        if dependency.kind == kind and fingerprint
    }


def _package_versions(plan: Plan) -> dict[str, str]:
    """Return the versions that computed the rows. No step is reused under other libraries."""
    ours = {
        name: version
        for name in [_DISTRIBUTION, *requirements_of(_DISTRIBUTION)]
        if (version := installed_version(name))
    }
    return ours | numerical_versions() | _traced(plan, "package")


def _config(plan: Plan, with_axes: bool) -> dict[str, Any]:
    config = plan.config.model_dump(exclude_defaults=True, exclude={"grid", "zip", "sample"})
    config |= {"random_seed": plan.config.random_seed, "replicates": plan.config.replicates}
    if with_axes:
        written_out, singles = plan.grid.axes, len(plan.config.grid)
        config["grid"] = {name: axis[name] for axis in written_out[:singles] for name in axis}
        config["zip"] = written_out[singles:]
    defaults = {
        name: field.default
        for name, field in plan.task.parameters.model_fields.items()
        if not field.is_required() and field.default is not None
    }
    fixed = {name: each for name, each in defaults.items() if name not in varying(plan.config)}
    return redacted(config | {"params": fixed | plan.config.params})


def provenance(plan: Plan, with_axes: bool = True) -> dict[str, Any]:
    """Return the content of provenance.json.

    The axes can hold a million values, so a run that is under way leaves them out.
    """
    return {
        "format_version": FORMAT_VERSION,
        "written": datetime.now(UTC).isoformat(timespec="seconds"),
        "config_file": plan.name,
        "config": _config(plan, with_axes),
        "varied": varying(plan.config),
        "inputs": {
            plan.label(network, {}): {
                "sha256": network.file_hashes,
                "structure": network.graph.key.hex(),
                "notes": network.notes,
            }
            for network in plan.networks
        },
        "functions": {name: loaded.code_digest for name, loaded in plan.functions.items()},
        "files_read_by_functions": _traced(plan, "file"),
        "python": platform.python_version(),
        "machine": f"{platform.system()} {platform.machine()}",
        "packages": _package_versions(plan),
    }
