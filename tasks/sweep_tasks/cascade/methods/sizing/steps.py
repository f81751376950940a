"""The step that draws the sample which a search works on."""

import math
from typing import Any

import numpy as np

from sweep.task import Demand, Step, step
from sweep_tasks.cascade.methods.coverage.cover import Index
from sweep_tasks.cascade.methods.method import Search
from sweep_tasks.cascade.methods.sizing import growing
from sweep_tasks.cascade.methods.sizing.growing import ReverseSets, growing_components
from sweep_tasks.cascade.methods.sizing.pooling import hedged_index
from sweep_tasks.cascade.methods.sizing.proof import Prover, margin_of
from sweep_tasks.cascade.methods.sizing.settling import Settling
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.objectives.cost import Budget
from sweep_tasks.cascade.streams import Stream, generator

DEFAULT_CERTIFY = 0.95
_LOSS = 0.005  # The share of the gain that may be lost to noise, at that `certify`.
_CHEAP_MEMBERS = 1_000_000  # At that `certify` too.
# Components take the place of reverse sets once those have about this many nodes.
_LARGE_SETS = 0.25
_FIRST_COMPONENTS = 600  # Over the square of the margin: the nodes in a first sample's cascades.
_SCENARIOS_AT_FULL_SIZE = 8  # More than this average out each other's noise, and each gets less.


def sample_memory(demand: Demand) -> float:
    """Return the bytes for a step with the argument `samples`, if a cascade lists ten nodes."""
    members = min(10 * (demand.arguments["samples"] or 32) * demand.nodes, growing.MAX_MEMBERS)
    return 16 * members + 8 * demand.arcs


def sized_index(
    cascade: Cascade,
    budget: Budget,
    rng: np.random.Generator,
    samples: int | None = None,
    certify: float = DEFAULT_CERTIFY,
    confidence: float | None = None,
) -> Index:
    """Return a sample, with the greedy seeds on it.

    Args:
        samples: Its cascades per node. Without them, it grows until more would add next to
            nothing to what the seeds gain. How little that is follows from `certify`.
        confidence: If this is given, it also grows until `certify` is proved, if that can be done.
    """
    nodes, margin, sets = (
        cascade.graph.nodes,
        margin_of(certify),
        ReverseSets(cascade, budget, margin_of(certify), rng),
    )
    uses_components = cascade.has_components and (samples or sets.mean_size > _LARGE_SETS)
    if uses_components:
        wanted = samples or min(max(4, math.ceil(_FIRST_COMPONENTS / margin**2 / nodes)), 2048)
        sample = growing_components(cascade, wanted, rng)
    else:
        sets.choose_cut()
        wanted = samples * nodes if samples else math.ceil(sets.sets_for_proof() / 2)
        sample = sets.growing(max(1, min(wanted, sets.sets_that_fit())))
    first_size, settling = (
        sample.size * (1 if samples else 2),
        Settling(sample, budget, cascade.campaign.value),
    )
    notes = []
    if samples and sample.size < wanted:
        notes.append(f"only {samples * sample.size / wanted:.3g} of the {samples:,} samples fit")
    looseness = (margin / (1 - DEFAULT_CERTIFY)) ** 2
    tolerance, cheap_members = _LOSS * max(looseness, 0.1), _CHEAP_MEMBERS / max(looseness, 1)
    if not samples and not settling.settle(tolerance, cheap_members):
        notes.append("the sample reached its limit of size before the choice had settled")
    proof = None
    if confidence:
        if uses_components:  # Those of one cascade are not independent, as the bound needs.
            sets.choose_cut(settling.index.order)
            first_size = sets.sets_for_proof()
            sample = sets.growing(first_size, keeps_large=False)
        prover = Prover(cascade, budget, sets, certify, confidence, rng)
        may_grow = not samples or sample is not settling.growing
        proof, note = prover.prove(settling, sample, first_size, may_grow)
        notes.insert(0, note)
    return settling.index._replace(proof=proof, note="; ".join(notes) or None)


@step("cascade.index", stored=False, memory=sample_memory)
def index(
    *,
    cascade: Cascade,
    budget: list[Any],
    samples: int | None,
    certify: float,
    confidence: float | None,
    seed: list[int],
) -> Index:
    """Return the result of `sized_index`."""
    return sized_index(cascade, Budget.of(budget), generator(seed), samples, certify, confidence)


def plan_index(
    search: Search[Any],
    samples: int | None,
    certify: float = DEFAULT_CERTIFY,
    confidence: float | None = None,
) -> Step:
    """Return the step that gives a search its `Index`. With scenarios, that pools theirs."""
    if search.scenarios:
        # A few scenarios lend the very samples that their own plans are made on.
        if (excess := len(search.scenarios) / _SCENARIOS_AT_FULL_SIZE) > 1:
            certify, confidence = 1 - (1 - certify) * math.sqrt(excess), None
        own = [plan_index(each, samples, certify, confidence) for each in search.scenarios]
        return hedged_index(indexes=own, budget=search.budget, hedge=search.hedge)
    return index(
        cascade=search.problem.cascade,
        budget=search.budget,
        samples=samples,
        certify=certify,
        confidence=confidence,
        seed=search.seed(Stream.SAMPLING),
    )
