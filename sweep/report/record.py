"""The last sections of every report: where the numbers came from, and what failed."""

import json
from typing import Any

from sweep.core.cell_labels import describe, shown
from sweep.report.axes import choose_axes
from sweep.report.content import Item, Listing, Section
from sweep.report.reader import Frame, Tables

_MOST_VALUES = 8
_MOST_ROWS = 20


def _values(settings: Frame, name: str) -> str:
    values = settings[name].dropna().drop_duplicates()
    if len(values) > _MOST_VALUES:
        return f"{len(values):,} values from {shown(values.min())} to {shown(values.max())}"
    return ", ".join(map(shown, values))


def provenance(tables: Tables, record: dict[str, Any] | None) -> Section:
    settings = tables.cells
    if tables.has_scenarios and tables.has_results:
        settings = tables.read("scenarios", tables.parameters)
    used = [[name, values] for name in tables.parameters if (values := _values(settings, name))]
    items: list[Item] = [Listing("Parameters", ["Name", "Values"], used)]
    if record:
        config = record["config"]
        facts = [
            ["Config", record["config_file"]],
            ["Written", record["written"]],
            ["Random seed; replicates", f"{config['random_seed']}; {config['replicates']}"],
            *(
                [f"Input {name}", json.dumps(given, ensure_ascii=False)]
                for name, given in [*record["inputs"].items()]
            ),
            *([f"Function {name}", digest] for name, digest in record["functions"].items()),
            ["Platform", f"Python {record['python']} on {record['machine']}"],
            ["Packages", ", ".join(map(" ".join, record["packages"].items()))],
        ]
        items.append(Listing("The run", ["", ""], facts))
    return Section("Provenance", items)


def failures(tables: Tables) -> Section:
    failed = tables.read("failures")
    if failed.empty:
        return Section("Failures", ["No cell failed."])
    names = (
        tables.varied if tables.has_scenarios else choose_axes(tables.cells, tables.varied).names
    )
    rows = [
        [len(same), step, error, describe(same.iloc[0], names)]
        for (step, error), same in failed.fillna({"error": ""}).groupby(
            ["step", "error"], sort=False
        )
    ]
    listing = Listing("By error", ["Cells", "Step", "Error", "For example"], rows[:_MOST_ROWS])
    return Section("Failures", [listing, "The table failures has every one, with its traceback."])
