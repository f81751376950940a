"""Changing a config from the command line, by `--set key=value`."""

import tomllib
from collections.abc import Sequence
from typing import Any

from sweep.config.config import Config, ConfigSource
from sweep.core.errors import UserError

_PARAMETER_TABLES = ("params", "grid", "uncertain")


def _value(text: str) -> Any:
    """Return the text read as a TOML value, or as it is if that fails."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        if text.lstrip().startswith(("[", "{")):
            raise UserError(
                f'--set: {text} is not valid TOML. Text in it needs "quotes".'
            ) from None
        return text  # The shell has eaten the quotes.


def apply(config: dict[str, Any], assignment: str) -> None:
    """Make one assignment in the config.

    A parameter that is named without its table goes to [grid] if it is given a list or a range, and
    else to [params]. Several values for one that is under [uncertain] stay there.
    """
    key, equals, text = assignment.partition("=")
    if not (key.strip() and equals):
        raise UserError(f"--set {assignment}: should be key=value, as in --set replicates=30.")
    path, value = key.strip().split("."), _value(text)
    if path[0] not in Config.known_keys():
        varies = isinstance(value, list) or (isinstance(value, dict) and "from" in value)
        is_uncertain = isinstance(config.get("uncertain"), dict) and path[0] in config["uncertain"]
        axes = "uncertain" if is_uncertain and path[0] != "hedge" else "grid"
        path.insert(0, axes if varies and len(path) == 1 else "params")
    if path[0] in _PARAMETER_TABLES and len(path) == 2:
        if path[1] == "hedge":
            config.pop("hedge", None)
        for other in map(config.get, _PARAMETER_TABLES):
            if isinstance(other, dict) and other is not config.get(path[0]):
                other.pop(path[1], None)
    table = config
    for name in path[:-1]:
        table = table.setdefault(name, {})
        if not isinstance(table, dict):
            raise UserError(f"--set {assignment}: {name} is not a table.")
    table[path[-1]] = value


def overridden(source: ConfigSource, assignments: Sequence[str]) -> ConfigSource:
    """Return the config with all these assignments made."""
    for assignment in assignments:
        apply(source.content, assignment)
    return source._replace(assignments=tuple(assignments))
