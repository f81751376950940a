"""What the cascade tables hold that is about no single person."""

import pyarrow as pa
import pyarrow.compute as pc

from sweep.task import Reader, Sharing, with_nulls

_ABOUT_WHOLE_RUNS = ("comparisons", "runs", "scenarios", "generations", "downscaled_fronts")
_MAY_NAME_PEOPLE = ("seed_nodes", "eligible", "active", "value", "current", "observed", "options")


def _front_tables(read: Reader, smallest_group: int) -> dict[str, pa.Table]:
    """Leave out ids, and every number that is about one person.

    Such are the spread of a single seed, the largest degree, and costs, since those of two nested
    sets differ by one person's.
    """
    fronts = read("fronts", pc.field("k") > 1)
    return {
        "fronts": with_nulls(fronts, "seed_nodes", "cost"),
        "graphs": with_nulls(read("graphs"), "max_degree"),
        "downscaled_graphs": with_nulls(
            read("downscaled_graphs"), "max_degree", "original_max_degree"
        ),
        "baselines": read("baselines", (pc.field("k") != 1) & (pc.field("plan_k") > 1)),
        **{name: read(name) for name in _ABOUT_WHOLE_RUNS},
    }


def _spread_tables(read: Reader, smallest_group: int) -> dict[str, pa.Table]:
    """Keep what is about all the cascades of several seeds."""
    # Stored results that lack the column `seeds` list theirs, or give their number and a hash.
    lists_several = pc.match_substring_regex(pc.field("seed_nodes"), r", |^\d+ nodes#")
    spread = read("spread", pc.coalesce(pc.field("seeds") > 1, lists_several))
    of_those_cells = pc.field("cell_id").isin(spread["cell_id"].unique())
    tables = {name: read(name, of_those_cells) for name in ("curve", "sizes")}
    predictions = read("predictions", of_those_cells & (pc.field("nodes") >= smallest_group))
    return {"spread": spread, **tables, "predictions": predictions}


def _is_public(parameter: str, text: str) -> bool:
    return parameter not in _MAY_NAME_PEOPLE


FRONT = Sharing(_front_tables, _is_public)
SPREAD = Sharing(_spread_tables, _is_public)
