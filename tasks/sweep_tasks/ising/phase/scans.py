"""The states of a sweep, arranged as both the answer and the figures need them."""

from typing import NamedTuple

from sweep.report import Axes, Frame, Tables, choose_axes
from sweep_tasks.ising.phase.levels.registry import LEVELS


def split(states: Frame, names: list[str]) -> list[Frame]:
    """Return the rows for each combination of values in these columns."""
    return [rows for _, rows in states.groupby(names, dropna=False, sort=False)]


class Scans(NamedTuple):
    """A scan is the states of those cells that differ only in the parameter `x`."""

    states: Frame  # The table `states`, with each one's `branch`.
    axes: Axes
    x: str  # The temperature, unless only something else varies.

    @property
    def names(self) -> list[str]:
        """The parameters that tell scans apart."""
        return [*self.axes.series, *self.axes.panels]

    def each(self) -> list[Frame]:
        return split(self.states, self.names)

    def featured(self) -> Frame:
        """Return the scan to describe in detail: the first of a preferred level, if any."""
        preferred = [name for name, level in LEVELS.items() if level.preferred]
        scans = self.each()
        return next((rows for rows in scans if rows.level.iloc[0] in preferred), scans[0])


def read_scans(tables: Tables) -> Scans | None:
    """Return the scans, or None if no start came to rest in a stable state."""
    states = tables.read("states")
    if states.empty:
        return None
    branches = tables.read("branches", ["cell_id", "state", "branch"])
    # Until a run ends it has no branches, and the order of the states stands in for them.
    states = states.merge(branches) if len(branches) else states.assign(branch=states.state)
    cells = states.drop_duplicates("cell_id")
    # Tables have both forms of the temperature. The one that was given has no more values.
    by_factor = (
        not cells.beta_factor.hasnans and cells.beta_factor.nunique() <= cells.beta.nunique()
    )
    temperature = "beta_factor" if by_factor else "beta"
    ensemble = "sbm_draw" in tables.parameters and cells.sbm_draw.nunique() > 1
    axes = choose_axes(cells, tables.parameters, "sbm_draw" if ensemble else "level", temperature)
    return Scans(states, axes, axes.x or temperature)
