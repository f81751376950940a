def simulate(graph, rng, *, threshold: float, initial: float, rounds: int = 10):
    """People adopt once a share of their neighbours have. The dict becomes a row of `results`."""
    adjacency = graph.adjacency()
    adopted = rng.random(graph.nodes) < initial
    for _ in range(rounds):
        adopted |= adjacency @ adopted > threshold * graph.degrees
    return {"adopted": adopted.mean()}
