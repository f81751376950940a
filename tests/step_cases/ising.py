"""Inputs for the steps of the Ising tasks."""

from dataclasses import replace

import numpy as np

from step_cases.inputs import (
    GRAPH,
    LABELLED,
    NODES,
    OF_NODE,
    ORDER,
    PARTITION,
    SEED,
    WEIGHTED,
    each,
    own,
    wave,
)
from sweep_tasks.ising.solvers.belief import Arcs
from sweep_tasks.ising.solvers.mean_field import Coupling
from sweep_tasks.ising.solvers.metropolis import Lattice
from sweep_tasks.ising.solvers.population import Blocks, Condition, Field, Population
from sweep_tasks.ising.strategies.search.allocation import SURROGATES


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
        "contacts": np.array([[4, 0.6, 0.4], [1, 3, 0], [1, 0, 2]]),
        "degrees": [np.array([[2, 1], [8, 1]]), np.array([[4, 1]]), np.array([[3, 1]])],
    }
    starts = ["leaning", "negative", "random", {"a": 0.5, "b": -0.5, "c": 0}, wave(NODES, 1)]
    conditions = [Condition(0.15, 0.5, start) for start in starts]
    shares = [(1 + wave(NODES, phase)) / np.sum(1 + wave(NODES, phase)) for phase in range(8)]
    by_node = {"share": Field(shares[0], True), "converged": True, "note": None}
    by_block = by_node | {"share": Field(np.array([0.01, 0.02, 0.34 / 12]), False)}
    everyone, of_graph = {"population": people}, {"graph": GRAPH, "partition": PARTITION}
    controlled = {"condition": conditions, "control": [by_node, by_block] * 2 + [by_node]}
    controlled |= {"budget": [6.0] * 5, **everyone}
    running = {"lattice": lattice, "burn_in": 300, "seed": SEED, **everyone}
    in_lanes = {"population": [people] * 5, "member": [0, 1, 2, 9, 15]}
    problem = {"condition": conditions[0], "budget": 6.0, **everyone}
    simulated = {
        "own": {
            "chains": [*map(_chain, range(8, 40))],
            "probes": [*map(_chain, range(8))],
            "far_probes": [],
            "grouped": True,
        },
        "uniform": {
            "chains": [*map(_chain, range(40, 72))],
            "probes": [],
            "far_probes": [_chain(7)],
            "grouped": True,
        },
        "burn_in": 300,
    }
    survey = {"block_sums": np.array([4, -6, 2]), "fraction": 0.5, "seed": SEED}
    sampled = [
        {"means": sign * 0.8 + wave(3, n) / 50, "deviations": np.full(3, 0.02)}
        | {"shifts": wave(3, n) / 50, "gains": 1 + wave(3, n) / 5}
        for n, sign in enumerate([1, -1, 1, -1])
    ]
    trial_runs = [wave(8), wave(8, 2)]
    eligible = (wave(NODES, 3) > 0).astype(float)
    chosen = replace(people, eligible=Field(eligible, True), value=Field(1 + wave(NODES, 5), True))
    yardsticks = [[np.array([0, gain + error]) for error in (0, 0.001)] for gain in (0.02, 0.05)]
    judging = {"yardsticks": yardsticks, "hedge": "worst"}
    race = {"shares": shares, "trial_runs": [trial_runs, [wave(8, 3), wave(8, 4)]], **judging}
    scenarios = [
        {"arcs": Arcs.of(GRAPH), "condition": Condition(beta, 0.5, "negative"), "own": by_block}
        | everyone
        for beta in (0.1, 0.3)
    ]
    answers = np.sign(wave(NODES, 2)) * (np.arange(NODES) % 5 > 0)
    columns = np.column_stack([wave(NODES, 2.5) + np.arange(NODES) % 3])
    surveyed = {"graph": GRAPH, "answers": answers, "columns": columns, "seed": SEED}
    fit = {"coefficients": np.array([0.2, -0.1, 0.3]), "covariance": (np.eye(3) + 0.2) / 1000}
    moved = {"fit": fit, "position": 2, "direction": -1}
    return {
        "ising.split_blocks": [{"partition": PARTITION, "eligible": eligible}],
        "ising.among_eligible": [
            {"population": chosen, "planned_on": people, "control": by_block, "or_evenly": False}
        ],
        "ising.yardstick_shares": [everyone | {"controls": [by_block], "by_block": False}],
        "ising.hedged_candidates": each(
            {"scenarios": scenarios, "budget": 6.0, "surrogate": SURROGATES[1], **judging},
            by_block=[False, True],
        ),
        "ising.hedged_entrants": [
            everyone | {"uniform": by_block, "own": [by_node], "found": [], "by_block": False}
        ],
        "ising.hedged_finalists": [race],
        "ising.hedged_winner": [race | {"by_block": False}],
        "ising.plan_rows": [everyone | {"control": by_node, "budget": 6.0}],
        "ising.scenario_rows": [simulated | {"best": simulated["own"], "nodes": NODES}],
        "ising.fit": [surveyed],
        "ising.held_out": [surveyed | {"fold": 1}],
        "ising.fitted_beta": [moved],
        "ising.fitted_field": [moved | {"columns": columns}],
        "ising.estimate_rows": [
            {"fit": fit, "names": ["beta", "constant", "x"], "answers": answers, "columns": columns}
        ],
        "ising.fit_rows": [
            {"graph": GRAPH, "answers": answers, "largest": 5.0, "seed": SEED}
            | {"folds": [0.5 + np.array([wave(NODES, 2.2), wave(NODES)])[:, answers != 0] / 4]}
        ],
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
        "ising.summary_rows": [
            {"summary": summary, "partition": PARTITION, "coupling": coupling, "largest": 5.0}
        ],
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
        "ising.finalists": [{"shares": shares, "trial_runs": trial_runs, "rivals": 1}],
        "ising.winner": [{"shares": shares, "trial_runs": trial_runs, "by_block": False}],
        "ising.chain": each(
            running | controlled | in_lanes | {"steps": 200},
            lattice=[lattice, Lattice.of(WEIGHTED, blocks)],
            dynamics=["metropolis", "glauber"],
            trace_points=[None, 4],
        ),
        "ising.survey": [running | in_lanes | {"condition": conditions}],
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
            | {"steps": 200, "dynamics": "metropolis", "group": 2, "start_seed": SEED}
            | {"condition": conditions[:2], "start": [2, 10], "member": [0, 1]}
        ],
        "ising.sampled_states": [
            everyone | {"chains": sampled, "starts": 2, "resolution": 0.05, "grouped": True}
        ],
    }
