"""Which cells of a sweep are rivals, and which of them is the best.

Rivals differ only in how they plan. Cells that differ in anything else are at different *settings*,
and are never ranked against each other: nobody can choose the beta at which a campaign does best.
The functions take rows of the table `markup`, of which a cell has one for each scenario.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sweep.report import Frame, Tables, against_best, choices, safest_first
from sweep.task import graph_columns
from sweep_tasks.ising.strategies.registry import BASELINES, STRATEGIES
from sweep_tasks.ising.system.graph_tables import Row

_OF_PLANNING = {"strategy", "hedge", "target_se", "max_replicates", *STRATEGIES.parameter_names}
_OF_CAMPAIGN = ("budget", "eligible", "value")
_WITHOUT_EFFECT = ("show", "max_node_rows", "trace_points", "steps")


class Varied(NamedTuple):
    """The parameters that differ between the cells on one graph, by their part in a decision."""

    planning: list[str]  # It always has `strategy`.
    campaign: list[str]
    world: list[str]  # What is assumed of the people and their ties.

    @property
    def setting(self) -> list[str]:
        return [*self.campaign, *self.world]


def varied_in(tables: Tables, markup: Frame) -> Varied:
    names = [name for name in choices(tables, markup) if name != "graph"]
    if {"beta", "beta_factor"} <= {*names}:  # An old folder does not say which was given.
        names.remove("beta")
    planning = [name for name in names if name in _OF_PLANNING or name in _WITHOUT_EFFECT]
    campaign = [name for name in names if name in _OF_CAMPAIGN]
    world = [name for name in names if name not in (*planning, *campaign)]
    return Varied([*dict.fromkeys(["strategy", *planning])], campaign, world)


def targeted(markup: Frame) -> Frame:
    """Return the cells that target someone: with a budget, a control, and no baseline strategy."""
    return markup[markup.markup.notna() & ~markup.strategy.isin(BASELINES) & (markup.budget > 0)]


def split(rows: Frame, names: list[str]) -> list[Frame]:
    """Return the rows of each combination of these columns, in their order of appearance."""
    if not names:
        return [rows]
    return [same for _, same in rows.groupby(names, dropna=False, sort=False)]


def featured_campaign(cells: Frame, varied: Varied) -> Frame:
    """Return the cells of the campaign to answer for in detail: the first at the middle budget."""
    budgets = np.unique(cells.budget)
    return split(cells[cells.budget == budgets[(len(budgets) - 1) // 2]], varied.campaign)[0]


def best_position(markups: ArrayLike, errors: ArrayLike, settled: ArrayLike) -> int:
    """Return the position of the highest markup less two errors, or the luckiest would win.

    A cell that is known not to have settled is chosen only if there is no other.
    """
    lower_bounds = np.asarray(markups, float) - 2 * np.nan_to_num(np.asarray(errors, float))
    unsettled = np.asarray(settled, float) == 0  # A null becomes NaN, and so is not 0.
    return int(np.lexsort((-lower_bounds, unsettled))[0])


def with_shares(tables: Tables, markup: Frame, setting: list[str]) -> Frame:
    """Return the rows with the columns of `scenarios`, and `kept`, the share of the best gain."""
    if not tables.has_scenarios:
        return markup
    own = ["cell_id", "scenario", "gain", "gain_se", "best_gain", "share"]
    rows = markup.merge(tables.read("scenarios", own))
    problem = [*graph_columns(tables.parameters), *setting, *tables.unknowns]
    return against_best(rows, [*dict.fromkeys(problem)])


def best_cell(rivals: Frame) -> Frame:
    """Return the rows of the best of these cells. With scenarios, they come from `with_shares`."""
    if "kept" in rivals:
        return rivals[rivals.cell_id == safest_first(rivals)[0]]
    return rivals.iloc[[best_position(rivals.markup, rivals.markup_se, rivals.settled)]]


def count_contenders(cells: Frame, best: Row) -> int:
    """Return how many cells could have come out best, had the chains fallen otherwise."""
    errors = cells.markup_se.astype(float).fillna(0)
    within_reach = cells.markup + 2 * errors >= best.markup - 2 * errors[best.name]
    eligible = cells.settled.ne(False) | (cells.index == best.name)
    return int((within_reach & eligible).sum())
