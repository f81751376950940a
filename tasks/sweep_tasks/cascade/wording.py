"""What the answers of the cascade tasks say in the same way."""

import pandas as pd

from sweep.report import Frame, Item, Listing, Tables
from sweep_tasks.cascade.plan_tables import ROSTER_COLUMNS

ROWS_SHOWN = 12


def amount(value: float, error: float | None = None) -> str:
    """Return a number of people, or of their value, to about three digits."""
    decimals = 0 if abs(value) >= 1000 else 1 if abs(value) >= 10 else 2
    text = f"{value:,.{decimals}f}" if abs(value) >= 0.1 else f"{value + 0.0:.2g}"
    return text if pd.isna(error) or not error else f"{text}\xa0±\xa0{float(f'{error:.2g}'):,g}"


def counted(count: float, noun: str) -> str:
    """Return such text as "1 seed" or "2,500 seeds"."""
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def roster_listing(tables: Tables, rows: Frame, verb: str, heading: str) -> list[Item]:
    """Return the first people of one roster, if it has any. `heading` is that of `added`."""
    if rows.empty:
        return []
    known = {"cell_id", "scenario", *ROSTER_COLUMNS, *tables.parameters}
    shown = [name for name in rows.columns if name not in known and rows[name].notna().any()]
    rows = rows.sort_values("rank").assign(**rows[shown].convert_dtypes())
    lines = [
        [
            *(row[name] for name in ("rank", "node")),
            *("" if pd.isna(row[name]) else row[name] for name in shown),
            amount(row["added"], row["added_se"]),
            "" if pd.isna(row["substitute"]) else row["substitute"],
        ]
        for row in rows.head(ROWS_SHOWN).to_dict("records")
    ]
    title = f"Whom to {verb}"
    if len(rows) > len(lines):
        title = f"The first {len(lines)} to {verb}. The table roster has all {len(rows):,}"
    return [Listing(title, ["Rank", "Id", *shown, heading, "Substitute"], lines)]
