"""Following each metastable state as the temperature falls."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sweep.task import Rows
from sweep_tasks.numerics.arrays import Floats


class _Tip(NamedTuple):
    """The latest state of a branch."""

    magnetisations: Floats  # Shaped (blocks,).
    position: int  # Of its temperature, among all temperatures.


def _mutually_nearest(states: Floats, tips: dict[int, _Tip]) -> dict[int, int]:
    """Return a branch for each state that is nearest to the very tip that is nearest to it."""
    if not tips:
        return {}
    branches, ends = [*tips], np.array([tip.magnetisations for tip in tips.values()])
    distances = np.linalg.norm(states[:, None] - ends, axis=2)
    return {
        state: branches[nearest]
        for state, nearest in enumerate(distances.argmin(axis=1).tolist())
        if distances[:, nearest].argmin() == state
    }


def follow(states_by_beta: Sequence[Floats]) -> list[list[int]]:
    """Return the number of each state's branch, for each temperature.

    Each array has the magnetisations at one temperature, shaped (states, blocks). A state continues
    a branch if each is the other's nearest. A branch that skips one temperature, because no start
    found it there, can be taken up again by a state that continues no other.
    """
    tips: dict[int, _Tip] = {}
    branches = []
    for position, states in enumerate(states_by_beta):
        latest = {branch: tip for branch, tip in tips.items() if tip.position == position - 1}
        skipped = {branch: tip for branch, tip in tips.items() if tip.position == position - 2}
        branch_of = _mutually_nearest(states, latest | skipped) | _mutually_nearest(states, latest)
        for state, magnetisations in enumerate(states):
            branch = branch_of.setdefault(state, len(tips))
            tips[branch] = _Tip(magnetisations, position)
        branches.append([branch_of[state] for state in range(len(states))])
    return branches


def branch_rows(state_blocks: pa.Table) -> dict[str, Rows]:
    """Return the rows of `branches` by cell_id. Cells that differ only in beta share branches."""
    columns = state_blocks.column_names
    leading = columns[: columns.index("state")]  # The cell's id, graph and parameters.
    others = [name for name in leading if name not in ("cell_id", "beta", "beta_factor")]
    cells = state_blocks.group_by(["cell_id", "beta", *others], use_threads=False).aggregate(
        [("magnetisation", "list"), ("state", "max")]
    )
    scans: dict[tuple[Any, ...], list[dict[str, Any]]] = defaultdict(list)
    for cell in cells.sort_by("beta").to_pylist():
        scans[tuple(cell[name] for name in others)].append(cell)
    rows: dict[str, Rows] = {}
    for scan in scans.values():
        states = [np.reshape(c["magnetisation_list"], (c["state_max"] + 1, -1)) for c in scan]
        for cell, branches in zip(scan, follow(states), strict=True):
            own = {"state": [*range(len(branches))], "branch": branches}
            rows[cell["cell_id"]] = {"branches": own}
    return rows
