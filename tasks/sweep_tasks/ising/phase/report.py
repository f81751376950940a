"""The figures of a report on `ising.phase`."""

import numpy as np
from matplotlib.axes import Axes as Plot

from sweep.report import (
    Axes,
    Chart,
    Frame,
    Legend,
    Section,
    Tables,
    curves,
    describe,
    panel_chart,
    set_scale,
)
from sweep_tasks.ising.phase.levels.registry import LEVELS
from sweep_tasks.ising.phase.scans import Scans, read_scans, split
from sweep_tasks.ising.system.axis_labels import AXIS_LABELS
from sweep_tasks.ising.system.graph_figures import graph_section

_BRANCHES_SHOWN = 6
# Bins of magnetisation, 0.025 wide. Those at the ends are centred on -1 and 1.
_BIN_EDGES = np.linspace(-1.0125, 1.0125, 82)


def _shade_outcomes(plot: Plot, outcomes: Frame, x: str) -> None:
    """Shade where chains ended. Each value of `x` has a column, scaled to its largest count."""
    values, column = np.unique(outcomes[x], return_inverse=True)
    if len(values) < 2:
        return
    bins = [_BIN_EDGES, np.arange(len(values) + 1.0)]
    counts = np.histogram2d(outcomes.magnetisation, column, bins)[0]
    edges = np.concatenate([values[:1], (values[1:] + values[:-1]) / 2, values[-1:]])
    shade = np.ma.masked_equal(counts / counts.max(axis=0), 0)
    plot.use_sticky_edges = False
    plot.pcolormesh(edges, _BIN_EDGES, shade, cmap="Greys", vmin=-0.3, vmax=2, rasterized=True)


def _diagram(tables: Tables, scans: Scans) -> list[Chart]:
    states, axes, x = scans
    simulated = [name for name, level in LEVELS.items() if level.simulates]
    outcomes = tables.read("outcomes", ["cell_id", x, "magnetisation"], level=simulated)
    along_temperature = x in ("beta", "beta_factor")  # Branches follow nothing else.

    def draw(plot: Plot, rows: Frame, legend: Legend) -> None:
        _shade_outcomes(plot, outcomes[outcomes.cell_id.isin(rows.cell_id)], x)
        for scan in split(rows, axes.series):
            label = describe(scan.iloc[0], axes.series, ["level"])
            style = legend.style(label, mfc="none", linestyle="")
            plot.plot(scan[x], scan.magnetisation, **style)
            if along_temperature:
                for _, branch in scan.sort_values(x).groupby("branch"):
                    plot.plot(branch[x], branch.magnetisation, color=style["color"], linewidth=0.6)
        plot.set(
            xlabel=AXIS_LABELS.get(x, x), ylabel=AXIS_LABELS["magnetisation"], ylim=(-1.08, 1.08)
        )
        set_scale(plot, "x", states[x].to_numpy(float))

    caption = "Each point is a metastable state."
    if along_temperature:
        caption += " A line follows one branch as the temperature changes."
    if len(outcomes):
        caption += " Grey shows where the simulated chains ended."
    return panel_chart("Phase diagram", caption, states, axes.panels, draw, inches=(5.5, 3.8))


def _branches(tables: Tables, scans: Scans) -> list[Chart]:
    """Return figures of the blocks along the commonest branches of the featured scan."""
    scan = scans.featured()
    commonest = scan.groupby("branch").share.sum().nlargest(_BRANCHES_SHOWN).index
    kept = scan.loc[scan.branch.isin(commonest), ["cell_id", "state", "branch"]]
    blocks = tables.read("state_blocks", cell_id=kept.cell_id).merge(kept)
    blocks = blocks.sort_values("branch", kind="stable")
    axes = Axes(scans.x, ["block"], ["branch"], [])
    caption = f"For {describe(scan.iloc[0], scans.names)}."
    if len(commonest) < scan.branch.nunique():
        caption += f" These are the {len(commonest)} commonest branches."
    titles = {
        "magnetisation": "Block magnetisations by branch",
        "susceptibility": "Block susceptibilities by branch",
    }
    return [
        chart
        for y, title in titles.items()
        for chart in curves(title, caption, blocks, axes, y, f"{y}_se", words=AXIS_LABELS)
    ]


def report(tables: Tables) -> list[Section]:
    """Return the sections that follow the answer."""
    scans = read_scans(tables)
    if scans is None:
        return [graph_section(tables)]
    return [
        Section("Phase diagram", _diagram(tables, scans)),
        Section("Blocks", _branches(tables, scans)),
        graph_section(tables),
    ]
