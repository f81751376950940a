"""Pooling the graphs of a family, which are named `family/member`."""

from collections.abc import Collection, Sequence
from typing import Any

from sweep.core.cell_labels import describe
from sweep.report.axes import Axes, choose_axes
from sweep.report.content import Item, Listing, interval
from sweep.report.reader import Frame


def family_of(graphs: Any) -> Any:
    """Return the family of each name in a Series, or null for a graph that has no sibling there."""
    families = graphs.str.extract(r"^([^/]+)/", expand=False)
    return families.where(graphs.groupby(families).transform("nunique") > 1)


def featured_graphs(graphs: Any) -> list[str]:
    """Return the names to answer for in detail: each plain graph, and the first of each family."""
    return graphs[~family_of(graphs).fillna(graphs).duplicated()].tolist()


def merged_for_curves(rows: Frame, axes: Axes) -> tuple[Frame, str]:
    """Return the rows with each family as one graph, and a sentence about that for the caption.

    The graph that a row came from is kept as `_member`. A point stays only if all the graphs of its
    curve have it: large seed sets, say, exist only on the large graphs, and a mean over those alone
    would bend the curve. If that would lose a whole curve, the graphs are left apart.
    """
    if "graph" not in axes.names or (families := family_of(rows.graph)).isna().all():
        return rows, ""
    members = rows.graph.where(families.notna())
    merged = rows.assign(graph=families.fillna(rows.graph), _member=members)
    by_point = merged.groupby(axes.names, dropna=False)
    by_curve = merged.groupby([*{"graph", *axes.panels, *axes.series}], dropna=False)
    is_complete = by_point._member.transform("nunique") == by_curve._member.transform("nunique")
    if not is_complete.groupby(by_curve.ngroup()).any().all():
        return rows, ""
    sentence = " A family is the mean of its graphs, with the error between them."
    if not is_complete.all():
        sentence += " Points that only some of them have are left out."
    return merged[is_complete], sentence


def pooled(
    rows: Frame,
    parameters: Sequence[str],
    column: str,
    title: str,
    style: str = ".4g",
    bare: Collection[str] = (),
) -> list[Item]:
    """Return a listing for each family, of a column's mean over its graphs at each setting.

    Every graph counts once, whatever its size. The interval is taken between graphs, so it says
    what to expect of other graphs like these.

    Args:
        rows: Rows of a table, with its `parameters`. Several for one cell are averaged.
        title: What the column is, in words.
        style: The format of its numbers.
        bare: The parameters that are named by their value alone, as for `describe`.
    """
    items: list[Item] = []
    rows = rows[rows[column].notna()]
    for family, own in rows.groupby(family_of(rows.graph), sort=False):
        axes = choose_axes(own.drop_duplicates("cell_id"), parameters)
        names = [name for name in parameters if name in axes.names and name != "graph"]
        settings = own.groupby(names, dropna=False, sort=False) if names else [((), own)]
        found = [
            (describe(same.iloc[0], names, bare), same.groupby("graph")[column].mean())
            for _, same in settings
        ]
        listed = [
            [
                setting,
                f"{len(means):,}",
                interval(means.mean(), means.sem(), len(means), style),
                f"{means.std():{style.lstrip('+')}}" if len(means) > 1 else "",
                f"{means.min():{style}} to {means.max():{style}}",
            ]
            for setting, means in sorted(found, key=lambda each: -each[1].mean())
        ]
        header = ["", "Graphs", "Mean", "Deviation between graphs", "Range"]
        heading = f"{title}, over the {own.graph.nunique():,} graphs of {family}"
        items.append(Listing(heading, header, listed))
    return items


def highest_by_graph(
    rows: Frame, parameters: Sequence[str], column: str, title: str, style: str = ".4g"
) -> list[Item]:
    """Return a listing of each graph's cell with the highest mean, if there are several graphs."""
    rows = rows[rows[column].notna()]
    if rows.graph.nunique() < 2:
        return []
    cells = rows.drop_duplicates("cell_id").set_index("cell_id")
    cells[column] = rows.groupby("cell_id")[column].mean()
    names = [name for name in choose_axes(cells, parameters).names if name != "graph"]
    highest = cells.loc[cells.groupby("graph", sort=False)[column].idxmax()].to_dict("records")
    listed = [[row["graph"], f"{row[column]:{style}}", describe(row, names)] for row in highest]
    return [Listing(f"{title} on each graph", ["Graph", "Highest", "At"], listed)]
