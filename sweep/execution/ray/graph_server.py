"""The actor that serves graphs. It has a module of its own so that its process starts quickly."""

from sweep.core.graph import Edges, Graph


class GraphServer:
    def serve(self, edges: Edges) -> Graph:
        """Return the graph's arrays, which workers then read from the object store without a copy.

        They are returned, and not given to `ray.put`: a returned object outlives the actor, and Ray
        repeats this call if the node that held it is lost. For the same reason the edges come with
        the call, since Ray keeps a call's arguments for a retry but not a constructor's.
        """
        return edges.graph()
