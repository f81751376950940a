"""Limits on size. Input that is past one is refused before any work is tried."""

from sweep.core.allocation import memory_bytes
from sweep.core.errors import UserError

MAX_NODES = 50_000_000
MAX_EDGES = 500_000_000
# Of graphs x grid points x scenarios x replicates.
MAX_RUNS = 10_000_000
MAX_SCENARIOS = 10_000
_BYTES_PER_NODE, _BYTES_PER_EDGE = 100, 80


def check_memory(needed: float, what: str, fix: str) -> None:
    """Raise UserError if `what` needs more bytes than there are. `fix` is the advice to give."""
    if needed > 2**29 and needed > (memory := memory_bytes()):
        raise UserError(
            f"{what} needs about {needed / 1e9:,.0f} GB, and this machine has "
            f"{memory / 1e9:,.0f} GB. {fix}"
        )


def check_graph_size(nodes: float, edges: float) -> None:
    """Raise UserError if a graph of this size is past a limit, or would not fit in memory."""
    for count, limit, what in [(nodes, MAX_NODES, "nodes"), (edges, MAX_EDGES, "edges")]:
        if count > limit:
            raise UserError(f"the graph has {count:,.0f} {what}, past the limit of {limit:,}.")
    needed = nodes * _BYTES_PER_NODE + edges * _BYTES_PER_EDGE
    check_memory(needed, "loading the graph", "Use a smaller graph or a larger machine.")
