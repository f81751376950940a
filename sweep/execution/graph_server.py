"""The actor behind each graph. It has a module of its own so that its process starts quickly."""

from typing import Any

import ray

from sweep.graph import Edges, Graph


class GraphServer:
    def __init__(self, boxed_edges: list[Any]) -> None:
        """Takes a reference in a list: Ray cannot restart an actor that had a large argument."""
        self._edges: Edges = ray.get(boxed_edges[0])

    def graph(self) -> Graph:
        """The arrays, which workers then read from the object store without a copy.

        They are returned, not `ray.put`: a returned object outlives the actor, and Ray calls
        this again if the node that held it is lost.
        """
        return self._edges.graph()
