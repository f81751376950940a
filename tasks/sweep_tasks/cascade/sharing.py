"""What the cascade tables hold that is about no single person."""

import pyarrow as pa
import pyarrow.compute as pc

from sweep.task import Reader, Sharing, with_nulls

_ABOUT_WHOLE_RUNS = ("comparisons", "runs", "scenarios", "generations", "downscaled_fronts")
_MAY_NAME_PEOPLE = ("seed_nodes", "eligible", "active", "value", "current", "observed", "options")


def _about_enough_people(rows: pa.Table, smallest_group: int) -> pc.Expression:
    """Return a filter for the cells of these rows, less those whose `value` is about too few."""
    too_few = pc.field("value").is_valid() & (pc.field("valued_nodes") < smallest_group)
    return pc.field("cell_id").isin(rows.filter(~too_few)["cell_id"].unique())


def _front_tables(read: Reader, smallest_group: int) -> dict[str, pa.Table]:
    """Leave out ids, and every number that is about one person.

    Such are the spread of a single seed, the largest degree, and costs, since those of two nested
    sets differ by one person's.
    """
    kept = _about_enough_people(read("runs"), smallest_group)
    return {
        "fronts": with_nulls(read("fronts", kept & (pc.field("k") > 1)), "seed_nodes", "cost"),
        "baselines": read("baselines", kept & (pc.field("k") != 1) & (pc.field("plan_k") > 1)),
        "graphs": with_nulls(read("graphs"), "max_degree"),
        "downscaled_graphs": with_nulls(
            read("downscaled_graphs"), "max_degree", "original_max_degree"
        ),
        **{name: read(name, kept) for name in _ABOUT_WHOLE_RUNS},
    }


def _spread_tables(read: Reader, smallest_group: int) -> dict[str, pa.Table]:
    """Keep what is about all the cascades of several seeds."""
    # Stored results that lack the column `seeds` list theirs, or give their number and a hash.
    lists_several = pc.match_substring_regex(pc.field("seed_nodes"), r", |^\d+ nodes#")
    of_several = read("spread", pc.coalesce(pc.field("seeds") > 1, lists_several))
    kept = _about_enough_people(of_several, smallest_group)
    tables = {name: read(name, kept) for name in ("spread", "curve", "sizes")}
    return tables | {
        "predictions": read("predictions", kept & (pc.field("nodes") >= smallest_group))
    }


def _is_public(parameter: str, text: str) -> bool:
    return parameter not in _MAY_NAME_PEOPLE


FRONT = Sharing(_front_tables, _is_public)
SPREAD = Sharing(_spread_tables, _is_public)
