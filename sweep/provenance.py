"""What it takes to repeat a run."""

import platform
import re
from datetime import UTC, datetime
from importlib import metadata
from typing import Any

from sweep.folder import FORMAT_VERSION
from sweep.grid import axis_values
from sweep.plan import Plan

_DISTRIBUTION = "influence-sweep"


def _package_versions() -> dict[str, str]:
    required = [each for each in metadata.requires(_DISTRIBUTION) or () if "extra ==" not in each]
    names = [_DISTRIBUTION, *(re.split(r"[^\w-]", each)[0] for each in required)]
    return {name: metadata.version(name) for name in names}


def provenance(plan: Plan) -> dict[str, Any]:
    config = plan.config.model_dump(exclude_none=True)
    config["grid"] = axis_values(plan.config)
    defaults = {
        name: field.default
        for name, field in plan.task.parameters.model_fields.items()
        if not field.is_required() and field.default is not None and name not in config["grid"]
    }
    config["params"] = defaults | config["params"]
    return {
        "format_version": FORMAT_VERSION,
        "written": datetime.now(UTC).isoformat(timespec="seconds"),
        "config_file": plan.path.name,
        "config": config,
        "inputs": {
            goal.network.name: {
                "sha256": goal.network.file_hashes,
                "structure": goal.network.graph.key.hex(),
                "notes": goal.network.notes,
            }
            for goal in plan.graphs
        },
        "python": platform.python_version(),
        "machine": f"{platform.system()} {platform.machine()}",
        "packages": _package_versions(),
    }
