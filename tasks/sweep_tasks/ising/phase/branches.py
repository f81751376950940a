"""Following each metastable state as the temperature falls."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sweep.task import Rows
from sweep_tasks.numerics.arrays import Floats


class _Tip(NamedTuple):
    """The latest state of a branch."""

    magnetisations: list[float]  # By block.
    position: int  # Of its temperature, among all temperatures.


def _mutually_nearest(states: list[list[float]], tips: dict[int, _Tip]) -> dict[int, int]:
    """Return a branch for each state that is nearest to the very tip that is nearest to it."""
    if not tips:
        return {}
    distances = [
        [math.dist(state, tip.magnetisations) for tip in tips.values()] for state in states
    ]
    nearest_state = [column.index(min(column)) for column in zip(*distances, strict=True)]
    branches, nearest_tip = [*tips], [row.index(min(row)) for row in distances]
    return {
        state: branches[tip] for state, tip in enumerate(nearest_tip) if nearest_state[tip] == state
    }


def follow(states_by_beta: Sequence[Floats]) -> list[list[int]]:
    """Return the number of each state's branch, for each temperature.

    Each array has the magnetisations at one temperature, shaped (states, blocks). A state continues
    a branch if each is the other's nearest. A branch that skips one temperature, because no start
    found it there, can be taken up again by a state that continues no other.
    """
    tips: dict[int, _Tip] = {}
    branches, branch_count = [], 0
    for position, states in enumerate(each.tolist() for each in states_by_beta):
        latest = {branch: tip for branch, tip in tips.items() if tip.position == position - 1}
        skipped = {branch: tip for branch, tip in tips.items() if tip.position == position - 2}
        tips, branch_of = latest | skipped, _mutually_nearest(states, latest)
        if skipped:
            branch_of = _mutually_nearest(states, tips) | branch_of
        for state, magnetisations in enumerate(states):
            if state not in branch_of:
                branch_of[state], branch_count = branch_count, branch_count + 1
            tips[branch_of[state]] = _Tip(magnetisations, position)
        branches.append([branch_of[state] for state in range(len(states))])
    return branches


def branch_rows(state_blocks: pa.Table) -> dict[str, Rows]:
    """Return the rows of `branches` by cell_id. Cells that differ only in beta share branches."""
    if not len(state_blocks):
        return {}
    columns = state_blocks.column_names
    leading = columns[: columns.index("state")]  # The cell's id, graph and parameters.
    others = [name for name in leading if name not in ("cell_id", "beta", "beta_factor")]
    # A cell's rows lie together, with those of one state after those of another.
    starts = np.append(0, pc.run_end_encode(state_blocks["cell_id"].combine_chunks()).run_ends)
    cells = state_blocks.take(starts[1:] - 1).append_column("start", pa.array(starts[:-1]))
    cells = cells.append_column("end", pa.array(starts[1:])).sort_by("beta")
    listed = ["cell_id", "state", "start", "end"]
    scans = cells.group_by(others, use_threads=False).aggregate([(name, "list") for name in listed])
    magnetisations, rows = state_blocks["magnetisation"].to_numpy(), dict[str, Rows]()
    for ids, last_states, firsts, ends in zip(
        *(scans[f"{name}_list"].to_pylist() for name in listed), strict=True
    ):
        states = [
            magnetisations[first:end].reshape(last_state + 1, -1)
            for last_state, first, end in zip(last_states, firsts, ends, strict=True)
        ]
        for cell_id, branches in zip(ids, follow(states), strict=True):
            rows[cell_id] = {"branches": {"state": [*range(len(branches))], "branch": branches}}
    return rows
