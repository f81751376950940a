"""The few lines that end a run of `ising.control`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sweep.task import Reader, graph_columns
from sweep_tasks.ising.control.parameters import ControlParameters
from sweep_tasks.ising.control.settling import ENOUGH_CHAINS
from sweep_tasks.labels import label, varying

Row = dict[str, Any]
BASELINES = ["none", "uniform"]


def best_position(markups: Any, errors: Any, settled: Any) -> int:
    """Return the position of the highest markup less two errors, or the luckiest would win.

    A cell that is known not to have settled is chosen only if there is no other.
    """
    lower_bounds = np.asarray(markups, float) - 2 * np.nan_to_num(np.asarray(errors, float))
    return int(np.lexsort((-lower_bounds, np.asarray(settled, float) == 0))[0])


def _label(row: Row, names: Sequence[str]) -> str:
    return " at ".join(filter(None, [row["strategy"], label(row, names)]))


def _markup(row: Row) -> str:
    if row["markup_se"] is None:
        return f"{row['markup']:+.4f} (one replicate, so no error)"
    return f"{row['markup']:+.4f} +- {row['markup_se']:.4f}"


def _strategies(defined: pa.Table) -> list[str]:
    figures = ("mean", "min", "max", "count")
    grouped = defined.group_by("strategy").aggregate([("markup", each) for each in figures])
    lines = [f"{'Markup over uniform':<20}{'mean':>9}{'lowest':>9}{'highest':>9}{'cells':>8}"]
    for row in grouped.sort_by([("markup_mean", "descending")]).to_pylist():
        shown = "".join(f"{row[f'markup_{each}']:>+9.4f}" for each in figures[:3])
        lines.append(f"  {row['strategy']:<18}{shown}{row['markup_count']:>8,}")
    return lines


def _best(targeted: pa.Table, read: Reader, names: Sequence[str]) -> list[str]:
    position = best_position(
        targeted["markup"], targeted["markup_se"], targeted["settled"].cast(pa.float64())
    )
    (best,) = targeted.slice(position, 1).to_pylist()
    which = {
        True: "settled markup",
        False: "markup (not settled)",
        None: f"markup (under {ENOUGH_CHAINS} chains, too few to tell if it has settled)",
    }[best["settled"]]
    lines = [f"Best {which}: {_markup(best)}, by {_label(best, names)}"]
    blocks = read("controls", pc.field("cell_id") == best["cell_id"]).to_pylist()
    nodes = sum(block["size"] for block in blocks)
    for block in sorted(blocks, key=lambda block: -block["field"])[: 3 if len(blocks) > 1 else 0]:
        lines.append(
            f"  block {block['block']}: {block['budget_share']:.0%} of the budget, "
            f"{block['size'] / nodes:.0%} of the nodes"
        )
    return lines


def summarise(read: Reader) -> list[str]:
    table = read("markup")
    names = [name for name in ControlParameters.model_fields if name != "strategy"]
    names = varying(table, [*graph_columns(table.column_names), *names])
    if "beta" in names and "beta_factor" in names:
        names.remove("beta")
    results = ["markup", "markup_se", "settled", "converged", "note"]
    table = table.select(["cell_id", "strategy", *names, *results])
    defined = table.filter(pc.field("markup").is_valid())

    lines = _strategies(defined) if defined else []
    if targeted := defined.filter(~pc.field("strategy").isin(BASELINES)):
        lines += _best(targeted, read, names)
    for condition, warning in [
        (~pc.field("settled"), "have not settled; a longer burn_in or a target_se may help"),
        (~pc.field("converged"), "have an unconverged solver"),
        (pc.field("markup").is_null(), "have no control, so null results"),
    ]:
        if flagged := table.filter(condition):
            (first,) = flagged.slice(0, 1).to_pylist()
            lines.append(f"{len(flagged):,} of {len(table):,} cells {warning}. For example:")
            lines.append(f"  {_label(first, names)}: {first['note']}")
    return lines
