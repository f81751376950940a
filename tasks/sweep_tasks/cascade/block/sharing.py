"""What the tables of `cascade.block` hold that is about no single person."""

import pyarrow as pa
import pyarrow.compute as pc

from sweep.task import Reader, Sharing, with_nulls


def _tables(read: Reader, smallest_group: int) -> dict[str, pa.Table]:
    """Leave out ids, costs, and every number that is about a few people.

    If `active` names one person, every spread is that person's reach. If `value` does, it is their
    chance of infection. So a cell that names a small group is left out whole. So is the effect of
    blocking a few nodes, and a front keeps only sizes that are a whole group apart.
    """
    runs, k = read("runs"), pc.field("k")
    is_private = (pc.field("fewest_named") < smallest_group) | ((k > 0) & (k < smallest_group))
    private_cells = runs.filter(is_private)["cell_id"].unique()
    public = pc.field("cell_id").isin(runs["cell_id"].unique())
    public &= ~pc.field("cell_id").isin(private_cells)

    def is_a_group(name: str) -> pc.Expression:
        return (pc.field(name) == 0) | (pc.field(name) >= smallest_group)

    in_whole_groups = pc.multiply(pc.divide(k, smallest_group), smallest_group) == k
    return {
        "runs": with_nulls(runs.filter(public), "cost"),
        "fronts": with_nulls(read("fronts", public & in_whole_groups), "blocked_nodes", "cost"),
        "baselines": read("baselines", public & is_a_group("k") & is_a_group("plan_k")),
        "scenarios": read("scenarios", public),
    }


SHARING = Sharing(_tables, lambda parameter, text: parameter in ("model", "method", "hedge"))
