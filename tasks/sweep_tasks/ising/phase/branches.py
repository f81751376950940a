"""Following each metastable state as the temperature falls."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from sweep.task import Rows
from sweep_tasks.numerics.arrays import Floats


def follow(states_by_beta: Sequence[Floats]) -> list[list[int]]:
    """A branch for each row of each array of block magnetisations.

    A state continues a branch if each is the other's nearest. A branch that skips a temperature,
    because no start found it there, is taken up again.
    """
    tips: list[Floats] = []
    last_seen: list[int] = []
    branches: list[list[int]] = []
    for step, states in enumerate(states_by_beta):
        own = [-1] * len(states)
        living = [branch for branch, seen in enumerate(last_seen) if seen == step - 1]
        resting = [branch for branch, seen in enumerate(last_seen) if seen == step - 2]
        for candidates in (living, living + resting) if living else (resting,):
            if candidates:
                gaps = np.linalg.norm(states[:, None] - np.array(tips)[candidates], axis=2)
                for state, nearest in enumerate(gaps.argmin(axis=1).tolist()):
                    if own[state] < 0 and gaps[:, nearest].argmin() == state:
                        own[state] = candidates[nearest]
        for state, values in enumerate(states):
            if own[state] < 0:
                own[state] = len(tips)
                tips.append(values)
                last_seen.append(step)
            tips[own[state]], last_seen[own[state]] = values, step
        branches.append(own)
    return branches


def branch_rows(state_blocks: pa.Table) -> dict[str, Rows]:
    """Cells that differ only in temperature share their branches."""
    names = state_blocks.column_names
    others = [
        name for name in names[1 : names.index("state")] if name not in ("beta", "beta_factor")
    ]
    keys = ["cell_id", "beta", *others]
    cells = state_blocks.group_by(keys, use_threads=False).aggregate(
        [("magnetisation", "list"), ("state", "max")]
    )
    families: dict[tuple[Any, ...], list[dict[str, Any]]] = defaultdict(list)
    for cell in cells.sort_by("beta").to_pylist():
        families[tuple(cell[name] for name in others)].append(cell)
    rows = {}
    for family in families.values():
        states = [np.reshape(c["magnetisation_list"], (c["state_max"] + 1, -1)) for c in family]
        for cell, branches in zip(family, follow(states), strict=True):
            columns = {"state": [*range(len(branches))], "branch": branches}
            rows[cell["cell_id"]] = {"branches": columns}
    return rows
