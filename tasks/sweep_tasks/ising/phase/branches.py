"""Following each metastable state as the temperature falls."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sweep.task import Rows
from sweep_tasks.numerics.arrays import Floats

_State = list[float]  # The magnetisation of each block.


def _mutually_nearest(states: list[_State], tips: dict[int, _State]) -> dict[int, int]:
    """Return a branch for each state that is nearest to the very tip that is nearest to it.

    A branch's *tip* is its latest state.
    """
    branches, branch_of = [*tips], {}
    distances = [[*map(math.dist, itertools.repeat(state), tips.values())] for state in states]
    for tip, column in enumerate(zip(*distances, strict=True)):
        row = distances[state := column.index(min(column))]
        if row.index(min(row)) == tip:
            branch_of[state] = branches[tip]
    return branch_of


def follow(states_by_beta: Sequence[Floats]) -> list[list[int]]:
    """Return the number of each state's branch, for each temperature.

    Each array has the magnetisations at one temperature, shaped (states, blocks). A state continues
    a branch if each is the other's nearest. A branch that skips one temperature, because no start
    found it there, can be taken up again by a state that continues no other.
    """
    latest, skipped = dict[int, _State](), dict[int, _State]()
    branches, unused = [], itertools.count()
    for states in (each.tolist() for each in states_by_beta):
        branch_of = _mutually_nearest(states, latest)
        if skipped:
            branch_of = _mutually_nearest(states, latest | skipped) | branch_of
        own = [branch_of[n] if n in branch_of else next(unused) for n in range(len(states))]
        skipped = {branch: tip for branch, tip in latest.items() if branch not in own}
        latest = dict(zip(own, states, strict=True))
        branches.append(own)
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
