"""What the cascade tables hold that is about no single person."""

import pyarrow as pa
import pyarrow.compute as pc

from sweep.task import Reader, Sharing, with_nulls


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
        **{
            name: read(name) for name in ("comparisons", "runs", "generations", "downscaled_fronts")
        },
    }


def _spread_tables(read: Reader, smallest_group: int) -> dict[str, pa.Table]:
    """Keep the spreads of several seeds. The pattern matches what `SeedNodes` prints for those."""
    of_several_seeds = pc.match_substring_regex(pc.field("seed_nodes"), r", |^\d+ nodes#")
    return {"spread": read("spread", of_several_seeds)}


def _is_public(parameter: str, text: str) -> bool:
    return parameter not in ("seed_nodes", "options")


FRONT = Sharing(_front_tables, _is_public)
SPREAD = Sharing(_spread_tables, _is_public)
