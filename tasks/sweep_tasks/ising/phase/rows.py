"""The tables of `ising.phase`, and a cell's rows in them."""

from collections.abc import Sequence

import numpy as np

from sweep.task import Rows, Table
from sweep_tasks.ising.solvers.groups import shared_error
from sweep_tasks.ising.solvers.population import Population
from sweep_tasks.numerics.arrays import Floats, Integers
from sweep_tasks.numerics.estimates import mean_and_error

NO_STATE = -1  # The group of a run that did not come to rest in a stable state.
_MAGNETISATION = {"magnetisation": float, "magnetisation_se": float}

TABLES = {
    "states": Table(
        "A row per cell and metastable state, numbered from the most negative. `share` is that of "
        "the starts which end there.",
        {"state": int, **_MAGNETISATION, "share": float},
    ),
    "state_blocks": Table(
        "A row per state and block. `susceptibility` is the gain in total magnetisation per unit "
        "of budget spent on the block.",
        {
            "state": int,
            "block": str,
            **_MAGNETISATION,
            "susceptibility": float,
            "susceptibility_se": float,
        },
    ),
    "branches": Table(
        "A row per state. Those of one branch continue each other as beta rises.",
        {"state": int, "branch": int},
        compares_cells=True,
    ),
    "outcomes": Table(
        "A row per start and replicate. `state` is null unless it came to rest in a stable one.",
        {"replicate": int, "start": int, "magnetisation": float, "state": int},
    ),
}


def _estimates(
    name: str, draws_by_state: Sequence[Floats], site_orders: Sequence[Integers] | None
) -> dict[str, list[float | None]]:
    """Return the columns `name` and `name_se`, with the values of one state after another.

    A state's draws are shaped (draws,) or (draws, blocks). Only simulated draws have an error,
    and `site_orders` numbers the order of sites that each of those followed.
    """
    means: list[float | None] = []
    errors: list[float | None] = []
    for state, draws in enumerate(draws_by_state):
        found = mean_and_error(name, draws)
        means += np.ravel(found[name]).tolist()
        if site_orders and f"{name}_se" in found:
            shared = shared_error(draws, np.unique(site_orders[state], return_inverse=True)[1])
            errors += np.ravel(np.hypot(found[f"{name}_se"], shared)).tolist()
        else:
            errors += [None] * np.size(found[name])
    return {name: means, f"{name}_se": errors}


def state_rows(
    population: Population,
    ends: Floats,
    groups: Integers,
    gains: Sequence[Floats],
    starts: int,
    site_orders: Integers | None = None,
) -> Rows:
    """Return a cell's rows. Each group of runs becomes a state, numbered from the most negative.

    Args:
        ends: The magnetisations at which each run ended, shaped (runs, blocks). The runs are in
            order of replicate, and then of start.
        groups: The number of each run's group, or NO_STATE.
        gains: For each group, estimates of its susceptibilities, shaped (estimates, blocks).
        starts: How many runs a replicate has.
        site_orders: If the runs are random chains, whose means have standard errors, the number
            of the order in which each visited the sites.
    """
    blocks = population.blocks
    overall = blocks.overall(ends * blocks.sizes)
    group_means = [overall[groups == group].mean() for group in range(len(gains))]
    group_of_state = np.argsort(group_means, kind="stable").tolist()
    state_of_group = {group: state for state, group in enumerate(group_of_state)}
    members = [groups == group for group in group_of_state]
    orders = None if site_orders is None else [site_orders[runs] for runs in members]
    by_block = {
        **_estimates("magnetisation", [ends[runs] for runs in members], orders),
        **_estimates("susceptibility", [gains[group] for group in group_of_state], orders),
    }
    return {
        "states": {
            "state": [*range(len(members))],
            **_estimates("magnetisation", [overall[runs] for runs in members], orders),
            "share": [runs.mean() for runs in members],
        },
        "state_blocks": {
            "state": np.repeat(np.arange(len(members)), len(population.labels)),
            **population.listed(by_block, repeats=len(members)),
        },
        "outcomes": {
            "replicate": np.arange(len(ends)) // starts,
            "start": np.arange(len(ends)) % starts,
            "magnetisation": overall,
            "state": [state_of_group.get(group) for group in groups.tolist()],
        },
    }
