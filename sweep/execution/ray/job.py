"""Whether this process is a Ray job. Asking does not import Ray."""

import json
import os
from typing import Any


def job_environment() -> dict[str, Any]:
    """Return the runtime environment that `ray job submit` gave this process, or an empty one."""
    return json.loads(os.environ.get("RAY_JOB_CONFIG_JSON_ENV_VAR", "{}")).get("runtime_env") or {}
