"""The few lines that end a run of `ising.control`."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sweep_tasks.ising.parameters import ControlParameters
from sweep_tasks.labels import label, varying

Row = dict[str, Any]


def _label(row: Row, names: Sequence[str]) -> str:
    return " at ".join(filter(None, [row["strategy"], label(row, names)]))


def _markup(row: Row) -> str:
    if row["markup_se"] is None:
        return f"{row['markup']:+.4f} (one replicate, so no error)"
    return f"{row['markup']:+.4f} +- {row['markup_se']:.4f}"


def _strategies(rows: Sequence[Row]) -> list[str]:
    by_strategy = defaultdict(list)
    for row in rows:
        by_strategy[row["strategy"]].append(row["markup"])
    lines = [f"{'Markup over uniform':<20}{'mean':>9}{'lowest':>9}{'highest':>9}{'cells':>8}"]
    for name, markups in sorted(by_strategy.items(), key=lambda item: -fmean(item[1])):
        figures = "".join(f"{figure(markups):>+9.4f}" for figure in (fmean, min, max))
        lines.append(f"  {name:<18}{figures}{len(markups):>8,}")
    return lines


def _best(rows: Sequence[Row], controls: pa.Table, names: Sequence[str]) -> list[str]:
    # Less two errors, or in a large grid the luckiest noisy cell would win.
    best = max(rows, key=lambda row: (row["settled"], row["markup"] - 2 * (row["markup_se"] or 0)))
    which = "settled markup" if best["settled"] else "markup (not settled)"
    lines = [f"Best {which}: {_markup(best)}, by {_label(best, names)}"]
    blocks = controls.filter(pc.equal(controls["cell_id"], best["cell_id"])).to_pylist()
    nodes = sum(block["size"] for block in blocks)
    for block in sorted(blocks, key=lambda block: -block["field"])[: 3 if len(blocks) > 1 else 0]:
        lines.append(
            f"  block {block['block']}: {block['budget_share']:.0%} of the budget, "
            f"{block['size'] / nodes:.0%} of the nodes"
        )
    return lines


def summarise(read: Callable[[str], pa.Table]) -> list[str]:
    table = read("markup")
    rows = table.to_pylist()
    names = ["graph", *(name for name in ControlParameters.model_fields if name != "strategy")]
    names = varying(table, names)
    if "beta" in names and "beta_factor" in names:
        names.remove("beta")
    defined = [row for row in rows if row["markup"] is not None]

    lines = _strategies(defined) if defined else []
    if targeted := [row for row in defined if row["strategy"] not in ("none", "uniform")]:
        lines += _best(targeted, read("controls"), names)
    for flagged, warning in [
        (
            [row for row in rows if row["settled"] is False],
            "have not settled; a longer burn_in may help",
        ),
        ([row for row in rows if row["converged"] is False], "have an unconverged solver"),
        ([row for row in rows if row["markup"] is None], "have no control, so null results"),
    ]:
        if flagged:
            lines.append(f"{len(flagged):,} of {len(rows):,} cells {warning}. For example:")
            lines.append(f"  {_label(flagged[0], names)}: {flagged[0]['note']}")
    return lines
