"""1,000 generations of NSGA-II on one core, beside pymoo with CyNetDiff at 100 simulations.

Both get the same operators and the same first population.
"""

import argparse
import time

import numpy as np
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.crossover import Crossover
from pymoo.core.mutation import Mutation
from pymoo.core.problem import ElementwiseProblem

from cascade_cases import (
    FRACTION,
    GRAPHS,
    MODELS,
    case,
    cynetdiff_model,
    cynetdiff_spread,
    hypervolume,
)
from sweep_tasks.cascade.methods.common import fronts
from sweep_tasks.cascade.methods.coverage.fitness import SampledFitness, ScoringIndex
from sweep_tasks.cascade.methods.islands.island import Evolution, Island, IslandState
from sweep_tasks.cascade.methods.sizing.steps import sized_index
from sweep_tasks.cascade.models.model import Cascade
from sweep_tasks.cascade.objectives.cost import Budget, max_seeds
from sweep_tasks.cascade.streams import generator

GENERATIONS, POPULATION = 1000, 100


def ours(cascade: Cascade, generations: int) -> IslandState:
    index = sized_index(cascade, Budget(None, FRACTION * cascade.graph.nodes), generator(1))
    fitness = SampledFitness(ScoringIndex.of(index.sample))
    settings = Evolution(FRACTION, POPULATION, 5, crossover=1.0, mutation=1.0, patience=None)
    island = Island(fitness, cascade.graph.nodes, settings, [1])
    island.start(cascade.weighted_degrees())
    island.evolve_to(generations)
    return island.state()


def as_column(sets: list[list[int]]) -> np.ndarray:
    return np.fromiter(sets, object)[:, None]


def peer(cascade: Cascade, generations: int) -> tuple[float, list[np.ndarray]]:
    """Seconds per generation, and the best set of each size that it met."""
    model, nodes, rng = cynetdiff_model(cascade), cascade.graph.nodes, generator(2)
    limit, archive = max_seeds(nodes, FRACTION), {}

    class Influence(ElementwiseProblem):
        def _evaluate(self, x, out, *args, **kwargs):
            spread = cynetdiff_spread(model, x[0], 100)
            archive[len(x[0])] = max(archive.get(len(x[0]), (0, [])), (spread, x[0]))
            out["F"] = [len(x[0]), -spread]

    class SwapTails(Crossover):
        def _do(self, problem, parents, *args, **kwargs):
            children = [[], []]
            for pair in zip(parents[0, :, 0], parents[1, :, 0], strict=True):
                shared = set(pair[0]) & set(pair[1])
                rests = [rng.permutation([*set(seeds) - shared]).tolist() for seeds in pair]
                cuts = [rng.integers(len(rest) + 1) for rest in rests]
                for side, other in ((0, 1), (1, 0)):
                    child = [*shared, *rests[side][: cuts[side]], *rests[other][cuts[other] :]]
                    children[side].append(child[:limit] or pair[side][:1])
            return np.stack([as_column(side) for side in children])

    class ReplaceOne(Mutation):
        def _do(self, problem, sets, *args, **kwargs):
            mutated = [list(seeds) for seeds in sets[:, 0]]
            for seeds in mutated:
                if (newcomer := int(rng.integers(nodes))) not in seeds:
                    seeds[rng.integers(len(seeds))] = newcomer
            return as_column(mutated)

    first = [seeds.tolist() for seeds in fronts.unpack(ours(cascade, 0)["population"]["sets"])]
    algorithm = NSGA2(
        POPULATION,
        sampling=as_column(first),
        crossover=SwapTails(2, 2, prob=1.0),
        mutation=ReplaceOne(),
        eliminate_duplicates=False,
    )
    algorithm.setup(Influence(n_var=1, n_obj=2), termination=("n_gen", generations + 1), seed=1)
    algorithm.next()
    began = time.perf_counter()
    for _ in range(generations):
        algorithm.next()
    seconds = (time.perf_counter() - began) / generations
    return seconds, [np.array(archive[size][1], np.uint32) for size in sorted(archive)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", nargs="+", default=[*GRAPHS][:5], choices=GRAPHS)
    parser.add_argument("--models", nargs="+", default=MODELS, choices=MODELS)
    parser.add_argument(
        "--peer-generations",
        type=int,
        default=3,
        help="the peer's time is extrapolated from these; 1000 compares the final fronts too",
    )
    options = parser.parse_args()
    print(f"{'':<20}{'peer, s':>9}{'ours, s':>9}{'ratio':>8}   hypervolume: peer, ours")
    for name in options.graphs:
        for model in options.models:
            cascade = case(name, model)
            ours(cascade, 1)  # Compiles.
            per_generation, peer_sets = peer(cascade, options.peer_generations)
            began = time.perf_counter()
            our_sets = fronts.unpack(ours(cascade, GENERATIONS)["added"]["sets"])
            fast, slow = time.perf_counter() - began, per_generation * GENERATIONS
            print(
                f"{name + ' ' + model:<20}{slow:>9.0f}{fast:>9.2f}{slow / fast:>7.0f}x   "
                f"{hypervolume(cascade, peer_sets):.4f} after {options.peer_generations}, "
                f"{hypervolume(cascade, our_sets):.4f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
