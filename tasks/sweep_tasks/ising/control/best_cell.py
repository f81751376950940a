"""Which cell of a sweep is the best, and which cells it is compared with.

The functions take rows of the table `markup`.
"""

import numpy as np
from numpy.typing import ArrayLike

from sweep.report import Frame, Tables, choose_axes
from sweep.task import graph_columns
from sweep_tasks.ising.strategies.registry import BASELINES
from sweep_tasks.ising.system.graph_tables import Row


def targeted(markup: Frame) -> Frame:
    """Return the cells that target someone: with a budget, a control, and no baseline strategy."""
    return markup[markup.markup.notna() & ~markup.strategy.isin(BASELINES) & (markup.budget > 0)]


def best_position(markups: ArrayLike, errors: ArrayLike, settled: ArrayLike) -> int:
    """Return the position of the highest markup less two errors, or the luckiest would win.

    A cell that is known not to have settled is chosen only if there is no other.
    """
    lower_bounds = np.asarray(markups, float) - 2 * np.nan_to_num(np.asarray(errors, float))
    unsettled = np.asarray(settled, float) == 0  # A null becomes NaN, and so is not 0.
    return int(np.lexsort((-lower_bounds, unsettled))[0])


def best_cell(cells: Frame) -> Row:
    return cells.iloc[best_position(cells.markup, cells.markup_se, cells.settled)]


def count_contenders(cells: Frame, best: Row) -> int:
    """Return how many cells could have come out best, had the chains fallen otherwise."""
    errors = cells.markup_se.astype(float).fillna(0)
    within_reach = cells.markup + 2 * errors >= best.markup - 2 * errors[best.name]
    eligible = cells.settled.ne(False) | (cells.index == best.name)
    return int((within_reach & eligible).sum())


def varied_parameters(tables: Tables, markup: Frame) -> list[str]:
    """Return the parameters that it takes to tell the cells apart."""
    axes = choose_axes(markup, tables.parameters, series="strategy")
    of_graphs = [name for name in graph_columns(tables.parameters) if markup[name].nunique() > 1]
    return [*dict.fromkeys([*axes.names, *of_graphs])]


def about_strategy(markup: Frame, varied: list[str]) -> list[str]:
    """Return `strategy`, and the varied parameters that are null under some strategies."""
    return ["strategy", *(name for name in varied if markup[name].hasnans)]


def at_same_setting(markup: Frame, best: Row, varied: list[str]) -> Frame:
    """Return the targeted cells that differ from the best only in their strategy, best first."""
    for name in varied:
        if name not in about_strategy(markup, [name]):
            markup = markup[markup[name] == best[name]]
    return targeted(markup).sort_values("markup", ascending=False, kind="stable")
