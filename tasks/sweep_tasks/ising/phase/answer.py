"""What a sweep of `ising.phase` found: the states that opinion can rest in."""

from sweep.report import Frame, Item, Listing, Section, Tables, describe, pooled
from sweep_tasks.ising.phase.scans import Scans, read_scans

_ROWS_SHOWN = 18
_CHANGES_SHOWN = 8


def _count_of_states(scan: Frame, x: str) -> str:
    """Return how the number of states changes along `x`, such as "1 from 0.5; 2 from 1.9"."""
    counts = scan.groupby(x).size()
    changes = counts[counts.ne(counts.shift())]
    if len(changes) > _CHANGES_SHOWN:
        return f"{counts.min()} to {counts.max()}; several from {counts[counts > 1].index[0]:.3g}"
    return "; ".join(f"{count} from {value:.3g}" for value, count in changes.items())


def _counts(scans: Scans) -> Listing:
    rows = [
        [describe(scan.iloc[0], scans.names), _count_of_states(scan, scans.x)]
        for scan in scans.each()
    ]
    return Listing(
        f"The number of states as {scans.x} rises",
        ["Setting", f"States, and from which {scans.x}"],
        rows,
    )


def _states(tables: Tables, states: Frame, setting: str) -> Listing:
    """List the commonest of one cell's states."""
    blocks = tables.read("state_blocks", cell_id=states.cell_id[:1])
    header = ["Branch", "Mean opinion", "Share of starts"]
    if len(blocks):  # A shared copy has no small blocks, and so may have none at all.
        header += ["Most susceptible block", "Its opinion"]
    rows = []
    for state in states.nlargest(_ROWS_SHOWN, "share").sort_values("state").itertuples():
        row = [state.branch, f"{state.magnetisation:+.3f}", f"{state.share:.0%}"]
        if len(own := blocks[blocks.state == state.state]):
            top = own.loc[own.susceptibility.idxmax()]
            row += [top.block, f"{top.magnetisation:+.3f}"]
        rows.append(row)
    return Listing(f"The states at {setting}", header, rows)


def _findings(tables: Tables, scans: Scans) -> list[Item]:
    scan, x = scans.featured(), scans.x
    last = scan[scan[x] == scan[x].max()]
    setting = describe(last.iloc[0], [*scans.names, x])
    count = "1 metastable state" if len(last) == 1 else f"{len(last):,} metastable states"
    items: list[Item] = [
        f"At {setting}, opinion can rest in {count}. In a given state, a small budget does most "
        "in the most susceptible block.",
        _states(tables, last, setting),
    ]
    if scans.states.cell_id.nunique() > 1:
        items.append(_counts(scans))
    return items


def answer(tables: Tables) -> list[Section]:
    """Return the states at the largest value of the swept parameter, and how their count grows."""
    scans = read_scans(tables)
    if scans is None:
        return [Section("States", ["No start came to rest in a stable state."])]
    cells = scans.states.drop_duplicates("cell_id")
    cells = cells.assign(states=cells.cell_id.map(scans.states.cell_id.value_counts()))
    by_family = pooled(cells, tables.parameters, "states", "The number of states", ".2f", ["level"])
    return [Section("Where opinion can rest", [*by_family, *_findings(tables, scans)])]
