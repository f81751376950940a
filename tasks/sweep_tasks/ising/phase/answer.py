"""What a sweep of `ising.phase` found: the states that opinion can rest in."""

from sweep.report import Frame, Item, Listing, Section, Tables, describe
from sweep_tasks.ising.phase.families import Families, read_families

_ROWS_SHOWN = 18
_CHANGES_SHOWN = 8


def _count_of_states(family: Frame, x: str) -> str:
    """Return how the number of states changes along `x`, such as "1 from 0.5; 2 from 1.9"."""
    counts = family.groupby(x).size()
    changes = counts[counts.ne(counts.shift())]
    if len(changes) > _CHANGES_SHOWN:
        return f"{counts.min()} to {counts.max()}; several from {counts[counts > 1].index[0]:.3g}"
    return "; ".join(f"{count} from {value:.3g}" for value, count in changes.items())


def _counts(families: Families) -> Listing:
    rows = [
        [describe(family.iloc[0], families.names), _count_of_states(family, families.x)]
        for family in families.each()[:_ROWS_SHOWN]
    ]
    return Listing(
        f"The number of states as {families.x} rises",
        ["Setting", f"States, and from which {families.x}"],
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


def _findings(tables: Tables, families: Families) -> list[Item]:
    family, x = families.featured(), families.x
    last = family[family[x] == family[x].max()]
    setting = describe(last.iloc[0], [*families.names, x])
    count = "1 metastable state" if len(last) == 1 else f"{len(last):,} metastable states"
    items: list[Item] = [
        f"At {setting}, opinion can rest in {count}. In a given state, a small budget does most "
        "in the most susceptible block.",
        _states(tables, last, setting),
    ]
    if families.states.cell_id.nunique() > 1:
        items.append(_counts(families))
    return items


def answer(tables: Tables) -> list[Section]:
    """Return the states at the largest value of the swept parameter, and how their count grows."""
    families = read_families(tables)
    if families is None:
        return [Section("States", ["No start came to rest in a stable state."])]
    return [Section("Where opinion can rest", _findings(tables, families))]
