"""What it takes to repeat a run."""

import platform
import re
from datetime import UTC, datetime
from importlib import metadata
from typing import Any

from sweep.folder import FORMAT_VERSION
from sweep.grid import varying
from sweep.plan import Plan

_DISTRIBUTION = "influence-sweep"


def _package_versions() -> dict[str, str]:
    required = [each for each in metadata.requires(_DISTRIBUTION) or () if "extra ==" not in each]
    names = [_DISTRIBUTION, *(re.split(r"[^\w-]", each)[0] for each in required)]
    return {name: metadata.version(name) for name in names}


def provenance(plan: Plan) -> dict[str, Any]:
    config = plan.config.model_dump(exclude_defaults=True, exclude={"grid", "zip", "sample"})
    config |= {"random_seed": plan.config.random_seed, "replicates": plan.config.replicates}
    written_out, singles = plan.grid.axes, len(plan.config.grid)
    config["grid"] = {name: axis[name] for axis in written_out[:singles] for name in axis}
    config["zip"] = written_out[singles:]
    defaults = {
        name: field.default
        for name, field in plan.task.parameters.model_fields.items()
        if not field.is_required() and field.default is not None
    }
    fixed = {name: each for name, each in defaults.items() if name not in varying(plan.config)}
    config["params"] = fixed | plan.config.params
    return {
        "format_version": FORMAT_VERSION,
        "written": datetime.now(UTC).isoformat(timespec="seconds"),
        "config_file": plan.name,
        "config": config,
        "inputs": {
            plan.label(network, {}): {
                "sha256": network.file_hashes,
                "structure": network.graph.key.hex(),
                "notes": network.notes,
            }
            for network in plan.networks
        },
        "functions": {name: loaded.input.key.hex() for name, loaded in plan.functions.items()},
        "python": platform.python_version(),
        "machine": f"{platform.system()} {platform.machine()}",
        "packages": _package_versions(),
    }
