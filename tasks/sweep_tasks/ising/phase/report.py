"""The sections of a report on `ising.phase`."""

from typing import Any

import numpy as np

from sweep.report import (
    Axes,
    Chart,
    Frame,
    Item,
    Legend,
    Listing,
    Section,
    Tables,
    choose_axes,
    curves,
    describe,
    panel_chart,
    set_scale,
)
from sweep_tasks.ising.system.graph_figures import graph_section

_ROWS_SHOWN, _RUNS_SHOWN, _BRANCHES_SHOWN = 18, 8, 6
_BINS = 80


def _families(states: Frame, names: list[str]) -> list[Frame]:
    return [rows for _, rows in states.groupby(names, dropna=False, sort=False)]


def _counts(family: Frame, x: str) -> str:
    counts = family.groupby(x).size()
    changes = counts[counts.ne(counts.shift())]
    if len(changes) > _RUNS_SHOWN:
        return f"{counts.min()} to {counts.max()}; several from {counts[counts > 1].index[0]:.3g}"
    return "; ".join(f"{count} from {value:.3g}" for value, count in changes.items())


def _answer(tables: Tables, states: Frame, x: str, names: list[str]) -> tuple[list[Item], Frame]:
    """Also the family of cells that the rest of the report looks into."""
    families = _families(states, names)
    family = min(families, key=lambda rows: rows.level.iloc[0] != "block")
    last = family[family[x] == family[x].max()]
    blocks = tables.read("state_blocks", cell_id=last.cell_id[:1])
    rows = []
    for state in last.nlargest(_ROWS_SHOWN, "share").sort_values("state").itertuples():
        own = blocks[blocks.state == state.state]
        figures = [f"{state.magnetisation:+.3f}", f"{state.share:.0%}"]
        if len(own):  # A shared copy has no small blocks.
            top = own.loc[own.susceptibility.idxmax()]
            figures += [top.block, f"{top.magnetisation:+.3f}"]
        rows.append([state.branch, *figures])
    where = describe(last.iloc[0], [*names, x])
    header = ["Branch", "Mean opinion", "Share of starts", "Most susceptible block", "Its opinion"]
    counted = [[describe(rows.iloc[0], names), _counts(rows, x)] for rows in families]
    return [
        f"At {where}, opinion can rest in {len(last):,} metastable state{'s' * (len(last) > 1)}. "
        "A small budget does most in the most susceptible block of the state that it meets.",
        Listing(f"The states at {where}", header, rows),
        Listing(f"The number of states as {x} rises", ["", "States"], counted[:_ROWS_SHOWN]),
    ], family


def _density(plot: Any, outcomes: Frame, x: str) -> None:
    """Where chains ended, each column scaled to its largest count."""
    values, column = np.unique(outcomes[x], return_inverse=True)
    if len(values) < 2:
        return
    bins = np.linspace(-1.0125, 1.0125, _BINS + 2)
    counts = np.histogram2d(outcomes.magnetisation, column, [bins, np.arange(len(values) + 1)])[0]
    edges = np.concatenate([values[:1], (values[1:] + values[:-1]) / 2, values[-1:]])
    shade = np.ma.masked_equal(counts / counts.max(axis=0), 0)
    plot.use_sticky_edges = False
    plot.pcolormesh(edges, bins, shade, cmap="Greys", vmin=-0.3, vmax=2, rasterized=True)


def _diagram(tables: Tables, states: Frame, axes: Axes, x: str) -> list[Chart]:
    outcomes = tables.read("outcomes", ["cell_id", x, "magnetisation"], level=["monte-carlo"])

    def draw(plot: Any, rows: Frame, legend: Legend) -> None:
        _density(plot, outcomes[outcomes.cell_id.isin(rows.cell_id)], x)
        for family in _families(rows, axes.series):
            style = legend.style(describe(family.iloc[0], axes.series, ["level"]), mfc="none")
            plot.plot(family[x], family.magnetisation, **style | {"linestyle": ""})
            for _, branch in family.groupby("branch") if x.startswith("beta") else ():
                branch = branch.sort_values(x)
                plot.plot(branch[x], branch.magnetisation, color=style["color"], linewidth=0.6)
        plot.set(xlabel=x, ylabel="magnetisation", ylim=(-1.08, 1.08))
        set_scale(plot, "x", states[x].to_numpy(float))

    caption = "A point for each metastable state, and a line for each branch."
    caption += " Grey shows where the simulated chains ended." * (not outcomes.empty)
    return panel_chart("Phase diagram", caption, states, axes.panels, draw, inches=(5.5, 3.8))


def _branches(tables: Tables, family: Frame, x: str, name: str) -> list[Chart]:
    commonest = family.groupby("branch").share.sum().nlargest(_BRANCHES_SHOWN).index
    kept = family.loc[family.branch.isin(commonest), ["cell_id", "state", "branch"]]
    blocks = (
        tables.read("state_blocks", cell_id=kept.cell_id)
        .merge(kept)
        .sort_values("branch", kind="stable")
    )
    axes = Axes(x, ["block"], ["branch"], [])
    caption = f"{name}." + f" The {len(commonest)} commonest branches." * (
        len(commonest) < family.branch.nunique()
    )
    return [
        *curves(
            "Block magnetisations by branch",
            caption,
            blocks,
            axes,
            "magnetisation",
            "magnetisation_se",
        ),
        *curves(
            "Block susceptibilities by branch",
            caption,
            blocks,
            axes,
            "susceptibility",
            "susceptibility_se",
        ),
    ]


def _sections(tables: Tables) -> list[Section]:
    states = tables.read("states")
    if states.empty:
        return [
            Section("States", ["No start came to rest in a stable state."]),
            graph_section(tables),
        ]
    branches = tables.read("branches", ["cell_id", "state", "branch"])
    # Until a run ends it has none, and the order of the states stands in.
    states = states.merge(branches) if len(branches) else states.assign(branch=states.state)
    cells = states.drop_duplicates("cell_id")
    ensemble = "sbm_draw" in cells and cells.sbm_draw.nunique() > 1
    by_factor = (
        not cells.beta_factor.hasnans and cells.beta_factor.nunique() <= cells.beta.nunique()
    )
    temperature = "beta_factor" if by_factor else "beta"
    axes = choose_axes(cells, tables.parameters, "sbm_draw" if ensemble else "level", temperature)
    x, names = axes.x or temperature, [*axes.series, *axes.panels]
    items, family = _answer(tables, states, x, names)
    return [
        Section("Where opinion can rest", items),
        Section("Phase diagram", _diagram(tables, states, axes, x)),
        Section("Blocks", _branches(tables, family, x, describe(family.iloc[0], names))),
        graph_section(tables),
    ]


def answer(tables: Tables) -> list[Section]:
    return _sections(tables)[:1]


def report(tables: Tables) -> list[Section]:
    return _sections(tables)[1:]
