"""Users' functions of each kind, for the steps that call them."""


def task(graph, rng, *, x):
    return {"x": x * rng.random(), "degrees": graph.degrees}


def method(graph, rng, *, k, spread):
    return sorted(rng.permutation(graph.nodes)[: 2 * k], key=lambda node: -spread([node], 64))


def strategy(graph, rng, *, ambient, start):
    return abs(ambient + start) + rng.random(graph.nodes)


def blocker(graph, rng, *, k, spread):
    return sorted(rng.permutation(graph.nodes)[: 2 * k], key=lambda node: spread([node]))
