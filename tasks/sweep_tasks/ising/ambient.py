"""The ambient field: what it is in a config, and its value at each node."""

import hashlib
import json
from functools import lru_cache
from typing import Any

import numpy as np
from pydantic import model_validator

from sweep.task import Input, Network, Number, SettingError, Settings, blaming, examples

# Far from where the kernel's 32-bit floats overflow.
LARGEST_VALUE = 1e9


class Ambient(Settings):
    column: str
    values: dict[str, Number] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        if not isinstance(given, str | dict):
            raise ValueError(
                f"should be a node column's name, or {{ column, values = {{...}} }}, not {given!r}."
            )
        return {"column": given} if isinstance(given, str) else given

    def __str__(self) -> str:
        if self.values is None:
            return self.column
        values = json.dumps(self.values, sort_keys=True).encode()
        return f"{self.column}#{hashlib.sha256(values).hexdigest()[:8]}"

    def __hash__(self) -> int:
        return hash(self.column)


@lru_cache(maxsize=256)
def ambient_input(network: Network, ambient: Ambient) -> Input:
    with blaming("ambient"):
        if ambient.values is None:
            by_node = network.numbers(ambient.column)
        else:
            groups = network.partition([ambient.column])
            if missing := [label for label in groups["labels"] if label not in ambient.values]:
                raise SettingError(
                    "ambient.values",
                    f"add a value for {examples(missing)}, which graph {network.name!r} has in "
                    f"column {ambient.column!r}.",
                )
            by_label = np.array([ambient.values[label] for label in groups["labels"]])
            by_node = by_label[groups["of_node"]]
    if np.abs(by_node).max() > LARGEST_VALUE:
        raise SettingError("ambient", f"has values beyond {LARGEST_VALUE:g}. Rescale them.")
    return Input(by_node)
