"""Spread: the mean number of nodes that end up active, or their value, seeds included."""

from sweep_tasks.cascade.objectives.objective import Objective
from sweep_tasks.numerics.estimates import mean_and_error

SPREAD = Objective(
    name="spread",
    measure=lambda simulated: mean_and_error("spread", simulated.sizes.T),
    has_error=True,
    heading="Reached",
    style=",.1f",
    axis_label="nodes reached",
    chart_title="Reach by the size of the campaign (Pareto fronts)",
)
