"""The compiled loops that search for good seed sets, by changing one set a node at a time.

They simulate nothing. They work on a `Sample` of cascades, which is a list of weighted
*elements*. An element is a set of nodes, any of which, as a seed, would reach the same people in
one sampled cascade. It is one of two kinds:

    A reverse-reachable set holds the nodes that reach one node, its *root*. It weighs 1,
        unless it stands for others that were thinned out.
    A component holds nodes that all reach each other. It weighs as much as it has nodes.

A seed set *covers* an element if it holds one of its nodes. So the weight that it covers is in
proportion to the number of people that it reaches.

    The *gain* of a node is the weight of its uncovered elements: what adding it would win.
    The *loss* of a seed is the weight of the elements that it alone covers.

A *walk* drops the seed of least loss per cost, or adds the node of most gain per cost, again and
again, until the set costs what is asked. `_toggle` keeps all gains and losses exact, and visits
only the elements of the node that moves. Every set on the way is offered to an archive, which keeps
the best set for each level of cost and each *emphasis* on fairness, from 0 to 1, by

    value = spread + emphasis * (fairness - spread)

Here spread is the share reached of all nodes. The nodes are divided into *blocks*, such as
districts, and fairness is the least share reached of any block. Weights are therefore summed by
*group*. Group 0 is all nodes. If fairness is an objective, group b + 1 is block b. If it is not,
there is only group 0, and every emphasis is 0.
"""

from functools import cache
from typing import NamedTuple

import numba
import numpy as np
from numba import boolean, float64, int64, uint32, uint64, void

from sweep_tasks.cascade.arrays import Kernel, named_tuple_type
from sweep_tasks.cascade.models.sampling.buffers import NO_ROOT
from sweep_tasks.numerics.arrays import Floats, Integers, Nodes
from sweep_tasks.numerics.simd import GENERATOR, kernel, prefetch, readonly

NO_NODE = -1
_CHUNK = 64  # The nodes that share one upper bound, in the search for the largest gain.
_SHARPNESS = 8  # The exponent of the smooth minimum in `_least_useful`. Infinity would be exact.
_ELEMENTS_AHEAD = 12  # How far ahead `_toggle` fetches.
_SEED_COUNT, _SEED_XOR = 0, 1  # The columns of `SeedSet.cover`.
_COVER_BYTES = 8  # In one row of it.


class Elements(NamedTuple):
    """A `Sample`, with its elements also listed by node. The arrays are read-only."""

    # (nodes,): the weight of the elements that hold only this node. They are not listed below.
    solo_weights: Integers
    starts: Integers  # Element e has the nodes `members[starts[e]:starts[e + 1]]`.
    members: Nodes
    weights: Integers  # (elements,)
    node_starts: Integers  # Node v is in the elements `of_nodes[node_starts[v]:node_starts[v+1]]`.
    of_nodes: Integers
    roots: Nodes  # (elements,): the root of a reverse-reachable set, and NO_ROOT for a component.


class Goal(NamedTuple):
    """What nodes cost, and which groups they are in. The arrays are read-only."""

    costs: Integers  # (nodes,)
    # (nodes,): turns a gain or a loss into one per cost. See `Walker.charge`, which changes it.
    cost_factors: Floats
    block_of: Nodes  # (nodes,)
    group_weights: Floats  # (groups,): a group's covered weight over this is its share reached.
    most_seeds: int


class SeedSet(NamedTuple):
    """The set that walks, and all that follows from it."""

    seeds: Nodes  # (nodes,): the first `size` entries are the seeds.
    size: Integers  # (1,): an array, so that a kernel can change it.
    cost: Integers  # (1,)
    places: Integers  # (nodes,): a seed's position in `seeds` plus 1, and 0 for any other node.
    # (elements, 2): how many seeds an element holds, and the XOR of their numbers. When it holds
    # one, the XOR is that seed, so no search is needed to find it.
    cover: Integers
    covered: Integers  # (groups,): the weight that the set covers.
    gains: Integers  # (groups, nodes). Only those of nodes outside the set have a meaning.
    losses: Integers  # (nodes,). Only those of seeds have a meaning.


class Slots(NamedTuple):
    """The archive. A set competes at the lowest level of cost that pays for it."""

    cost_levels: Integers  # (levels,), ascending and read-only.
    emphases: Floats  # (emphases,), read-only.
    values: Floats  # (emphases, levels): the value of the best set so far, or 0.
    sizes: Integers  # (emphases, levels): its number of seeds.
    sets: Nodes  # (emphases, levels, room for the largest affordable set): its seeds.


_ELEMENTS_TYPE = named_tuple_type(
    Elements,
    solo_weights=readonly(int64),
    starts=readonly(int64),
    members=readonly(uint32),
    weights=readonly(int64),
    node_starts=readonly(int64),
    of_nodes=readonly(uint32),
    roots=readonly(uint32),
)
_GOAL_TYPE = named_tuple_type(
    Goal,
    costs=readonly(int64),
    cost_factors=readonly(float64),
    block_of=readonly(uint32),
    group_weights=readonly(float64),
    most_seeds=int64,
)
_SEED_SET_TYPE = named_tuple_type(
    SeedSet,
    seeds=uint32[::1],
    size=int64[::1],
    cost=int64[::1],
    places=int64[::1],
    cover=uint32[:, ::1],
    covered=int64[::1],
    gains=int64[:, ::1],
    losses=int64[::1],
)
_SLOTS_TYPE = named_tuple_type(
    Slots,
    cost_levels=readonly(int64),
    emphases=readonly(float64),
    values=float64[:, ::1],
    sizes=int64[:, ::1],
    sets=uint32[:, :, ::1],
)


@numba.njit(inline="always")
def _add_to_gains(
    starts: Integers, members: Nodes, element: int, change: int, gains: Integers, group: int
) -> None:
    """Add `change` to the gain, for one group, of every node in an element."""
    for entry in range(uint64(starts[element]), uint64(starts[element + 1])):
        gains[group, members[entry]] += change


@numba.njit(inline="always")
def _move_block_weights(
    starts: Integers,
    members: Nodes,
    element: int,
    weight: int,
    root: int,
    block_of: Nodes,
    gains: Integers,
    covered: Integers,
    tally: Integers,
) -> None:
    """Move an element's `weight` in each block from `covered` to the gains, or back if negative.

    It lies in the block of its root or, for a component, evenly in the blocks of all its nodes.
    `tally` has an entry per block, and is all zeros before and after.
    """
    if root != NO_ROOT:
        _add_to_gains(starts, members, element, weight, gains, block_of[root] + 1)
        covered[block_of[root] + 1] -= weight
        return
    first, stop = starts[element], starts[element + 1]
    weight_of_each = weight // (stop - first)
    for entry in range(first, stop):
        tally[block_of[members[entry]]] += weight_of_each
    for entry in range(first, stop):
        block = block_of[members[entry]]
        change, tally[block] = tally[block], 0
        if change:
            _add_to_gains(starts, members, element, change, gains, block + 1)
            covered[block + 1] -= change


# It allocates nothing, so numba's counting of references to its arrays is turned off for speed.
@numba.njit(_nrt=False)
def _toggle(elements: Elements, goal: Goal, current: SeedSet, node: int, tally: Integers) -> None:
    """Add a node to the set, or remove it if it is a seed. Update all gains and losses."""
    starts, members, weights = elements.starts, elements.members, elements.weights
    of_nodes, roots, block_of = elements.of_nodes, elements.roots, goal.block_of
    cover, covered, gains, losses = current.cover, current.covered, current.gains, current.losses
    seeds, places, size = current.seeds, current.places, current.size[0]
    solo_weight = elements.solo_weights[node]
    is_leaving, has_blocks = places[node] > 0, len(covered) > 1
    sign = -1 if is_leaving else 1
    if is_leaving:  # The last seed takes its place.
        last = seeds[size - 1]
        seeds[places[node] - 1] = last
        places[last] = places[node]
        places[node] = 0
    else:
        seeds[size], places[node], losses[node] = node, size + 1, solo_weight
    current.size[0] += sign
    current.cost[0] += sign * goal.costs[node]
    covered[0] += sign * solo_weight
    if has_blocks:
        covered[block_of[node] + 1] += sign * solo_weight

    # What the node itself has put into each of its elements' cover so far.
    own_count, own_xor = (1, node) if is_leaving else (0, 0)
    stop = uint64(elements.node_starts[node + 1])
    for entry in range(uint64(elements.node_starts[node]), stop):
        later_entry = min(entry + uint64(_ELEMENTS_AHEAD), stop - uint64(1))
        prefetch(cover, of_nodes[later_entry] * _COVER_BYTES)
        element = of_nodes[entry]
        other_seeds = cover[element, _SEED_COUNT] - own_count
        other_seed = cover[element, _SEED_XOR] ^ own_xor
        cover[element, _SEED_COUNT] += sign
        cover[element, _SEED_XOR] ^= node
        if other_seeds == 1:  # That seed stops, or starts, being the only one to cover it.
            losses[other_seed] -= sign * int64(weights[element])
        elif other_seeds == 0:  # The element becomes covered, or uncovered.
            change = sign * int64(weights[element])
            losses[node] += change
            covered[0] += change
            _add_to_gains(starts, members, element, -change, gains, 0)
            if has_blocks:
                _move_block_weights(
                    starts,
                    members,
                    element,
                    -change,
                    roots[element],
                    block_of,
                    gains,
                    covered,
                    tally,
                )


@numba.njit
def _offer(goal: Goal, current: SeedSet, slots: Slots) -> None:
    """Copy the set into each slot of its level of cost in which it has the best value so far."""
    covered, seeds, size = current.covered, current.seeds, current.size[0]
    values, sizes, sets = slots.values, slots.sizes, slots.sets
    level, group_weights = np.searchsorted(slots.cost_levels, current.cost[0]), goal.group_weights
    if 0 < size <= goal.most_seeds and level < len(slots.cost_levels):
        spread = covered[0] / group_weights[0]
        fairness = spread  # Spread is a mean of the blocks' shares, so their minimum is no more.
        for group in range(1, len(covered)):
            fairness = min(fairness, covered[group] / group_weights[group])
        for row, emphasis in enumerate(slots.emphases):
            value = spread + emphasis * (fairness - spread)
            if value > values[row, level]:
                values[row, level], sizes[row, level] = value, size
                for place in range(size):
                    sets[row, level, place] = seeds[place]


@numba.njit
def _least_useful(goal: Goal, current: SeedSet, emphasis: float, spared: int) -> int:
    """Return the seed whose loss per cost is least, and of equals the one with the lowest number.

    The seed `spared` is returned only if there is no other. With an emphasis on fairness, a seed's
    loss counts for more if its own block is among the least reached.
    """
    losses, cost_factors, block_of = current.losses, goal.cost_factors, goal.block_of
    block_worth = np.ones(1)
    if emphasis:
        # `block_worth` is how much `value` falls when a unit of weight is lost in each block, as
        # against a plain unit. Fairness is a minimum, so only the poorest block would count, and
        # the walk would strip the next poorest. `need` shares its part among all that are close.
        # The + 1 keeps a block that is not reached at all from dividing by zero.
        all_weight, block_weights = goal.group_weights[0], goal.group_weights[1:]
        shares = (current.covered[1:] + 1) / block_weights
        need = (shares.min() / shares) ** _SHARPNESS
        block_worth = 1 - emphasis + emphasis * need / need.sum() * all_weight / block_weights
    least, found = np.inf, spared
    for node in current.seeds[: current.size[0]]:
        worth = block_worth[block_of[node]] if emphasis else 1.0
        loss = losses[node] * cost_factors[node] * worth
        if node != spared and (loss < least or (loss == least and node < found)):
            least, found = loss, node
    return found


@numba.njit
def _most_useful(goal: Goal, gains: Integers, places: Integers, bounds: Floats, room: int) -> int:
    """Return the node of largest gain per cost that costs at most `room`, or NO_NODE if none gains.

    Nodes are searched lazily, in chunks. Gains and `room` only fall while a set grows, so the best
    that a chunk had when it was last scanned bounds it. `bounds` has that for each chunk, and
    infinity for one that has not been scanned. The chunk with the highest bound is scanned again,
    until one turns out to meet its bound.
    """
    costs, cost_factors = goal.costs, goal.cost_factors
    chunk = 0
    while True:
        # Move to the chunk with the highest bound, and then scan it.
        for other in range(chunk + 1, len(bounds)):
            if bounds[chunk] == np.inf:  # No bound can be higher.
                break
            chunk = other if bounds[other] > bounds[chunk] else chunk
        most, found = 0.0, NO_NODE
        for node in range(chunk * _CHUNK, min((chunk + 1) * _CHUNK, len(gains))):
            if gains[node] * cost_factors[node] > most and costs[node] <= room and not places[node]:
                most, found = gains[node] * cost_factors[node], node
        if most == bounds[chunk]:
            return found
        was_first_scan, bounds[chunk] = bounds[chunk] == np.inf, most
        # The first scans go through the chunks in order. After them, all bounds are compared.
        chunk = chunk + 1 if was_first_scan and chunk + 1 < len(bounds) else 0


@cache
def block_gains_kernel() -> Kernel:
    @kernel(void(_ELEMENTS_TYPE, readonly(uint32), int64[:, ::1]))
    def block_gains(elements: Elements, block_of: Nodes, gains: Integers) -> None:
        """Fill in the blocks' rows of `SeedSet.gains` for the empty set. They come as zeros.

        Row 0 is left to the caller, since the sample's index has it already.
        """
        starts, members, roots = elements.starts, elements.members, elements.roots
        ignored, tally = np.zeros(len(gains), np.int64), np.zeros(len(gains), np.int64)
        for element, weight in enumerate(elements.weights):
            _move_block_weights(
                starts, members, element, weight, roots[element], block_of, gains, ignored, tally
            )
        for node, weight in enumerate(elements.solo_weights):
            gains[block_of[node] + 1, node] += weight

    return block_gains


@cache
def walk_kernel() -> Kernel:
    state_types = (_ELEMENTS_TYPE, _GOAL_TYPE, _SEED_SET_TYPE, _SLOTS_TYPE)

    @kernel(void(GENERATOR, *state_types, readonly(uint32), readonly(int64), float64, int64))
    def walk(
        rng: np.random.Generator,
        elements: Elements,
        goal: Goal,
        current: SeedSet,
        slots: Slots,
        start: Nodes,
        target_costs: Integers,
        emphasis: float,
        spared: int,
    ) -> None:
        """Make `current` the set `start`, and walk it to each of `target_costs` in turn.

        A set that costs more than its target shrinks until it does not. Any other grows: each
        round picks a group to serve, and adds the affordable node that gains most for that group.
        Growth ends at the first round that finds none. Every set from `start` on is offered to
        `slots`.

        Args:
            emphasis: The emphasis on fairness that this walk aims at. It serves as the chance that
                a round picks the least-reached block, and it weighs the losses in `_least_useful`.
            spared: A seed that is dropped last, or NO_NODE. It lets a caller force in an expensive
                node that gain per cost would throw out again at once.
        """
        covered, places, group_weights = current.covered, current.places, goal.group_weights
        tally = np.zeros(len(covered), np.int64)
        # Only the nodes in which the two sets differ are toggled.
        is_in_start = np.zeros(len(places), boolean)
        for node in start:
            is_in_start[node] = True
            if not places[node]:
                _toggle(elements, goal, current, int64(node), tally)
        for node in current.seeds[: current.size[0]].copy():
            if not is_in_start[node]:
                _toggle(elements, goal, current, int64(node), tally)
        _offer(goal, current, slots)

        chunks = (len(places) + _CHUNK - 1) // _CHUNK
        for target in target_costs:
            # A walk that overshoots the budget may overshoot the number of seeds as far.
            most_seeds = np.ceil(goal.most_seeds * max(1, target / slots.cost_levels[-1]))
            if current.cost[0] > target or current.size[0] > most_seeds:
                while current.cost[0] > target or current.size[0] > most_seeds:
                    node = int64(_least_useful(goal, current, emphasis, spared))
                    _toggle(elements, goal, current, node, tally)
                    _offer(goal, current, slots)
                continue
            bounds = np.full((len(covered), chunks), np.inf)
            while current.size[0] < most_seeds:
                group = 0
                if emphasis and rng.random() < emphasis:
                    group = 1 + int(np.argmin(covered[1:] / group_weights[1:]))
                room = target - current.cost[0]
                node = _most_useful(goal, current.gains[group], places, bounds[group], room)
                if node == NO_NODE and group:  # Nobody who is left can serve that block.
                    node = _most_useful(goal, current.gains[0], places, bounds[0], room)
                if node == NO_NODE:
                    break
                _toggle(elements, goal, current, node, tally)
                _offer(goal, current, slots)

    return walk
