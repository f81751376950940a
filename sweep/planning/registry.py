"""Finding tasks, ours and third parties' alike."""

from importlib.metadata import entry_points
from typing import Any

from sweep.core.errors import SettingError, suggestion
from sweep.task import Task

_GROUP = "influence_sweep.tasks"


def task_names() -> list[str]:
    return sorted(entry_points(group=_GROUP).names)


def find_task(name: str) -> Task[Any]:
    """Return the installed task of this name, or raise SettingError."""
    for entry in entry_points(group=_GROUP, name=name):
        return entry.load()
    raise SettingError("task", f"{name!r} is not known. {suggestion(name, task_names())}")
