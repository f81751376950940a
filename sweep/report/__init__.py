"""`sweep report`. These names are all that a task's own sections need."""

from sweep.core.cell_labels import describe
from sweep.report.axes import Axes, choose_axes, spaced
from sweep.report.charts import Legend, curves, heat_map, panel_chart, set_scale, shorten
from sweep.report.content import Chart, Item, Listing, Section, interval
from sweep.report.families import family_of, featured_graphs, highest_by_graph, pooled
from sweep.report.reader import Frame, Tables
from sweep.report.scenarios import (
    against_best,
    assumed_values,
    choices,
    does_harm,
    plans_against_scenarios,
    safest_first,
    weightiest_unknown,
)

__all__ = [
    "Axes",
    "Chart",
    "Frame",
    "Item",
    "Legend",
    "Listing",
    "Section",
    "Tables",
    "against_best",
    "assumed_values",
    "choices",
    "choose_axes",
    "curves",
    "describe",
    "does_harm",
    "family_of",
    "featured_graphs",
    "heat_map",
    "highest_by_graph",
    "interval",
    "panel_chart",
    "plans_against_scenarios",
    "pooled",
    "safest_first",
    "set_scale",
    "shorten",
    "spaced",
    "weightiest_unknown",
]
