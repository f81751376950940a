"""A small input for every kind of step.

No input is the result of another stored step, so a new version of one step changes one digest.
"""

from pathlib import Path

import numpy as np
import pyarrow as pa

from sweep.core.graph import Edges
from sweep.user.dependencies import Ledger
from sweep.user.labelled_graph import LabelledGraph
from sweep.user.user_code import load_function
from sweep_tasks.cascade.methods import fronts
from sweep_tasks.cascade.methods.coverage import ScoringIndex
from sweep_tasks.cascade.methods.evolution import WalkIndex
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.models.sampling import draw_sample, generator
from sweep_tasks.graphs.centrality import CENTRALITIES
from sweep_tasks.ising.solvers.belief import Arcs
from sweep_tasks.ising.solvers.mean_field import Coupling
from sweep_tasks.ising.solvers.metropolis import Lattice
from sweep_tasks.ising.solvers.population import Blocks, Field, Population
from sweep_tasks.ising.strategies.allocation import SURROGATES

NODES, SEED = 60, [3, 1]
ORDER = np.arange(NODES) * 7 % NODES


def wave(count, phase=0.0):
    """Return numbers that look random and depend on no generator."""
    return np.sin(phase + 1.7 * np.arange(count) ** 1.3)


def edges(directed):
    sources = np.tile(np.arange(NODES), 3)
    near = (sources + 1 + np.arange(3 * NODES) % 7) % NODES
    hubs = (np.abs(wave(3 * NODES)) ** 4 * (NODES - 1)).astype(int)
    return Edges.simple(NODES, sources, np.where(np.arange(3 * NODES) % 4, near, hubs), directed)


GRAPH, DIGRAPH = edges(False).graph(), edges(True).graph()
WEIGHTED = Edges(NODES, edges(False).codes, False, 0.3 + wave(len(edges(False).codes)) / 4).graph()
OF_NODE = np.repeat(np.arange(3, dtype=np.uint32), [30, 18, 12])
PARTITION = {"labels": ["b", "c", "a"], "of_node": OF_NODE, "by_name": np.array([2, 0, 1])}
LABELS = (pa.array([*map(str, range(NODES))]), pa.table({}))
LABELLED = LabelledGraph(GRAPH.indptr, GRAPH.indices, False, None, *LABELS)


def own(name):
    return load_function(f"own_functions.py:{name}", Path(__file__).parent, Ledger()).input.value


def each(shared, **varied):
    """Return a case for each position of the `varied` lists."""
    return [
        shared | dict(zip(varied, row, strict=True)) for row in zip(*varied.values(), strict=True)
    ]


def engine_cases():
    called = {"function": own("task"), "graph": LABELLED, "keywords": {"x": 2}}
    return {
        "labelled_graph": [{"graph": GRAPH, "nodes": LABELS}],
        "user.task": [called | {"replicate": 1, "random_seed": 4}],
        "leiden": each({}, graph=[GRAPH, DIGRAPH]),
        "louvain": each({}, graph=[GRAPH, DIGRAPH]),
        "centrality": [
            {"graph": graph, "name": name} for graph in (GRAPH, DIGRAPH) for name in CENTRALITIES
        ],
    }


def cascade_cases():
    models = [
        *((graph, "ic", 0.2) for graph in (GRAPH, DIGRAPH)),
        *((graph, model, None) for graph in (GRAPH, DIGRAPH) for model in ("wc", "lt")),
        *((WEIGHTED, model, WEIGHTED.weights) for model in ("ic", "lt")),
    ]
    cascades = [Cascade.of(*model) for model in models]
    ic, costs = cascades[0], 2 + wave(NODES)
    samples = [draw_sample(cascade, 20, generator(SEED)) for cascade in (ic, cascades[2])]
    indexes = [WalkIndex.of(samples[0], False), WalkIndex.of(samples[1], True)]
    nested = {"sets": fronts.prefixes(ORDER[:6])}
    sets = fronts.pack([ORDER[size : 2 * size].astype(np.uint32) for size in range(1, 7)])
    rated = {"sets": sets, "spreads": 9 + np.arange(6) + wave(6)}
    history = {"hypervolumes": np.array([0.1, 0.2]), "attempts": np.array([4, 9])}
    island = {"population": rated, "archive": rated, **history}
    archive = {"sets": sets, "values": rated["spreads"][None] / NODES, "hypervolumes": [0.1, 0.2]}
    small = {
        "codes": edges(False).among(np.arange(NODES) % 2 == 0).codes,
        "directed": False,
        "community": OF_NODE[::2].astype(int),
        "template": np.arange(0, NODES, 2),
        "probabilities": None,
    }
    points = {"k": np.arange(1, 7), "spread": rated["spreads"]}
    scored = {"positions": np.arange(6), "points": points, "nodes": NODES}
    scored |= {"hypervolume": 0.2, "hypervolume_se": 0.01}
    sampling, budgets = {"samples": 20, "seed": SEED}, {"costs": [None, costs], "limit": [6, 9]}
    scoring = {"simulations": 70, "fraction": 0.1, "points": 5, "seed": SEED}
    evolving = {"settings": [0.1, 6, 3, 1.0, 1.0, None], "seed": SEED, "migrants": 2, "until": 4}
    scaling = {"graph": GRAPH, "communities": PARTITION, "scale": 2.0}
    return {
        "cascade.model": [dict(zip(("graph", "model", "p"), m, strict=True)) for m in models],
        "cascade.spread_rows": each(
            {"seeds": [1, 9], "simulations": 70, "replicate": 1, "random_seed": 2}, cascade=cascades
        ),
        "cascade.greedy": each({"count": 6, "confidence": 0.99, **sampling}, cascade=cascades),
        "cascade.celf": [
            *each({"costs": None, "limit": 4, "fresh": True, **sampling}, cascade=cascades),
            *each({"cascade": ic, **sampling}, fresh=[False, True], **budgets),
        ],
        "cascade.top": [{"order": ORDER, "count": 6}],
        "cascade.degree_discount": each({"cascade": ic}, **budgets),
        "cascade.random": [{"nodes": NODES, "count": 6, "seed": SEED}],
        "cascade.random_parent": [{"nodes": NODES, "count": 6, "seed": SEED}],
        "cascade.own_method": each(
            {"function": own("method"), "wants": ["k", "spread"], "options": {}, "seed": SEED}
            | {"graph": LABELLED, "cascade": ic},
            **budgets,
        ),
        "cascade.fitness_sample": each(sampling, cascade=cascades),
        "cascade.walk_index": each(sampling, cascade=cascades),
        "cascade.epoch": each(
            {"cascade": ic, **evolving},
            fitness=[ScoringIndex.of(samples[0]), 10],
            state=[None, island],
            neighbour=[None, island],
        ),
        "cascade.merge_islands": [{"states": [island, island]}],
        "cascade.parents": [{"state": island}],
        "cascade.cost_greedy": each(
            {}, index=indexes, per_cost=[True, False], costs=[costs] * 2, limit=[9, 9]
        ),
        "cascade.refine": [
            case
            for index in indexes
            for case in each(
                {"index": index, "parents": nested, "most_seeds": 6, "points": 16}
                | {"generations": 2, "seed": SEED},
                blocks=[PARTITION, None],
                **budgets,
            )
        ],
        "cascade.merge_archives": [{"archives": [archive, archive]}],
        "cascade.within_budget": each({"costs": costs, "limit": 7}, found=[nested, {"sets": sets}]),
        "cascade.score": [
            *each({"found": nested, **scoring}, cascade=cascades),
            *each({"found": {"sets": sets}, **scoring}, cascade=cascades),
            {"cascade": ic, "found": nested, "costs": costs, "limit": 15, "blocks": PARTITION}
            | scoring,
        ],
        "cascade.front_rows": [
            {"search": nested | {"bounds": 20.0 + np.arange(6), "islands": [history]}}
            | {"found": nested, "scored": scored, "downscaled": scored, "replicate": 1}
            | {"fraction": 0.1, "note": None}
        ],
        "cascade.downscale": each(
            scaling | {"seed": SEED},
            graph=[GRAPH, DIGRAPH, WEIGHTED],
            probabilities=[None, None, WEIGHTED.weights],
            quick=[False, False, True],
        ),
        "cascade.downscaled_graph": [{"small": small}],
        "cascade.downscaled_model": [{"small": small, "model": "wc", "p": None}],
        "cascade.upscale": each(
            {"found": {"sets": fronts.prefixes(np.array([4, 20, 5]))}, "small": small}
            | {"communities": PARTITION, "order": ORDER, "scale": 2.0, "count": 6},
            small_order=[None, np.arange(30)[::-1]],
        ),
        "cascade.graph_rows": each({}, graph=[GRAPH, DIGRAPH]),
        "cascade.downscaling_rows": [scaling | {"small": small, "replicate": 1, "export": True}],
    }


def _chain(number):
    trace = 0.5 + wave(17, number) / 20
    level = -0.5 if number == 7 else trace[3]
    return {
        "magnetisation": level,
        "blocks": level + wave(3) / 9,
        "trace": trace,
        "history": trace[:3],
    }


def ising_cases():
    blocks = Blocks.numbered(OF_NODE)
    people = Population(blocks, PARTITION["labels"], PARTITION["by_name"], Field(wave(NODES), True))
    coupling, lattice = Coupling.of_blocks(GRAPH, blocks), Lattice.of(GRAPH, blocks)
    summary = {
        "labels": PARTITION["labels"],
        "sizes": blocks.sizes,
        "coupling": np.array([[4, 0.6, 0.4], [1, 3, 0], [1, 0, 2]]),
        "lambda_max": 5.0,
        "degrees": [np.array([[2, 1], [8, 1]]), np.array([[4, 1]]), np.array([[3, 1]])],
    }
    starts = ["leaning", "negative", "random", {"a": 0.5, "b": -0.5, "c": 0}, wave(NODES, 1)]
    conditions = [(0.15, 0.5, start) for start in starts]
    shares = [(1 + wave(NODES, phase)) / np.sum(1 + wave(NODES, phase)) for phase in range(8)]
    by_node = {"share": Field(shares[0], True), "converged": True, "note": None}
    by_block = by_node | {"share": Field(np.array([0.01, 0.02, 0.34 / 12]), False)}
    everyone, of_graph = {"population": people}, {"graph": GRAPH, "partition": PARTITION}
    controlled = {"condition": conditions, "control": [by_node, by_block] * 2 + [by_node]}
    controlled |= {"budget": [6.0] * 5, **everyone}
    running = {"lattice": lattice, "burn_in": 300, "seed": SEED, **everyone}
    problem = {"condition": conditions[0], "budget": 6.0, **everyone}
    simulated = {
        "own": {"chains": [*map(_chain, range(8, 40))], "probes": [*map(_chain, range(8))]},
        "uniform": {"chains": [*map(_chain, range(40, 72))], "probes": []},
        "burn_in": 300,
    }
    survey = {"block_sums": np.array([4, -6, 2]), "fraction": 0.5, "seed": SEED}
    sampled = [
        {"means": sign * 0.8 + wave(3, n) / 50, "deviations": np.full(3, 0.02)}
        | {"shifts": wave(3, n) / 50, "gains": 1 + wave(3, n) / 5}
        for n, sign in enumerate([1, -1, 1, -1])
    ]
    heats = [wave(8), wave(8, 2)]
    return {
        "ising.lambda_max": each({}, graph=[GRAPH, WEIGHTED]),
        "ising.beta": [{"factor": 2.0, "largest": 5.0}],
        "ising.hotter_beta": [{"beta": 0.4, "factor": 1.1}],
        "ising.temperature_columns": each({"beta": 0.4, "largest": 5.0}, factor=[None, 2.0]),
        "ising.population": each({"partition": PARTITION}, ambient=[None, wave(NODES)]),
        "ising.lattice": each(of_graph, graph=[GRAPH, WEIGHTED]),
        "ising.block_coupling": each(of_graph, graph=[GRAPH, WEIGHTED]),
        "ising.summary_coupling": [{"summary": summary}],
        "ising.drawn_graph": [{"summary": summary, "partition": PARTITION, "seed": SEED}],
        "ising.arcs": [{"graph": GRAPH}],
        "ising.degree_ranks": [of_graph],
        "ising.degree_histograms": [of_graph],
        "ising.graph_rows": [of_graph | {"coupling": coupling, "largest": 5.0}],
        "ising.summary_rows": [{"summary": summary, "partition": PARTITION, "coupling": coupling}],
        "ising.uniform": [everyone],
        "ising.gradient": each({"condition": conditions, **everyone}, links=[GRAPH, coupling]),
        "ising.ascent": each(problem, links=[GRAPH, coupling]),
        "ising.least_biased_blocks": [everyone],
        "ising.below_threshold": [everyone | {"g": 2.0, "threshold": 1.0}],
        "ising.canceller": [everyone | {"g": 2.0}],
        "ising.snapshot": [everyone | survey],
        "ising.own_strategy": [
            {"function": own("strategy"), "wants": ["ambient", "start"], "options": {}}
            | {"graph": LABELLED, "seed": SEED, **problem}
        ],
        "ising.mean_control": [everyone | {"controls": [by_node, by_block]}],
        "ising.look_alike": each(
            {"coupling": coupling, "seed": SEED}, histograms=[None, summary["degrees"]]
        ),
        "ising.look_alike_lattice": [{"graph": GRAPH, "coupling": coupling}],
        "ising.candidates": each(
            {"arcs": Arcs.of(GRAPH), **problem}, surrogate=SURROGATES, by_block=[False, True] * 3
        ),
        "ising.entrants": each(
            {"rivals": [by_block], "found": [], **everyone}, by_block=[False, True]
        ),
        "ising.heat": [
            running
            | problem
            | {"shares": shares, "by_block": False, "steps": 200, "dynamics": "metropolis"}
        ],
        "ising.finalists": [{"shares": shares, "heats": heats, "rivals": 1}],
        "ising.winner": [{"shares": shares, "heats": heats, "by_block": False}],
        "ising.chain": each(
            running | controlled | {"steps": 200},
            lattice=[lattice, Lattice.of(WEIGHTED, blocks)],
            dynamics=["metropolis", "glauber"],
            trace_points=[None, 4],
        ),
        "ising.survey": [running | {"condition": conditions}],
        "ising.mean_field": each(controlled, graph=[GRAPH, WEIGHTED, coupling]),
        "ising.unless_precise": each(
            {"condition": conditions[0], "nodes": NODES, **simulated}, target=[0.04, 0.06]
        ),
        "ising.cell_rows": [
            {"control": by_node, "budget": 6.0, "g": 0.5, **everyone, **simulated}
            | {"predicted": {"magnetisation": 0.5, "converged": True}}
        ],
        "ising.node_rows": [
            {"degree_ranks": ORDER, "control": by_node, "budget": 6.0, "always": False, "limit": 9}
            | everyone
        ],
        "ising.trace_rows": [
            {"chains": [_chain(0), None], "length": 500, "points": 3, "nodes": NODES}
        ],
        "ising.survey_rows": [everyone | {"surveys": [survey, survey | {"seed": [9]}]}],
        "ising.fixed_points": each(
            {"beta": 0.5, "g": 0.5, "starts": 5, "resolution": 0.05, "seed": SEED, **everyone},
            links=[GRAPH, coupling, Arcs.of(GRAPH)],
        ),
        "ising.sampled_chain": [
            running
            | {"steps": 200, "dynamics": "metropolis", "start": 2, "start_seed": SEED}
            | {"condition": conditions[:1]}
        ],
        "ising.sampled_states": [everyone | {"chains": sampled, "starts": 2, "resolution": 0.05}],
    }


def all_cases():
    return engine_cases() | cascade_cases() | ising_cases()
