"""The compiled loops that change one seed set a node at a time, on a `Sample`.

Every node's gain, and every seed's loss, stays exact. Row 0 of `gains` and `reached` is for all
nodes, and for fairness there is one more for each block. Each set on the way is offered to an
archive, which has a slot for each step of cost and each emphasis on fairness.
"""

from functools import cache
from typing import Any

import numba
import numpy as np
from numba import boolean, float64, int64, uint32, uint64, void
from numba.types import Tuple

from sweep_tasks.numerics.simd import GENERATOR, kernel, prefetch, readonly

_CHUNK = 64
_SHARPNESS = 8  # How much more a block counts, when seeds are dropped, for being near the poorest.
_LISTS = (readonly(int64), readonly(uint32))
# own, starts, members, weights, node_starts, elements, whether elements are rooted.
_SAMPLE = Tuple((readonly(int64), *_LISTS, readonly(uint32), *_LISTS, boolean))
# Each node's cost, its reciprocal, each node's block, and each row's weight when all is reached.
_NODES = Tuple((readonly(int64), readonly(float64), readonly(uint32), readonly(float64)))
# cover (per element: its number of seeds, and their xor), gains, losses, reached, seeds,
# places (in seeds, from 1), and the count and cost of the seeds.
_STATE = Tuple(
    (uint32[:, ::1], int64[:, ::1], int64[::1], int64[::1], uint32[::1], int64[::1], int64[::1])
)
# Each step's cost, each emphasis; and by slot a value, a size and a set.
_ARCHIVE = Tuple(
    (readonly(int64), readonly(float64), float64[:, ::1], int64[:, ::1], uint32[:, :, ::1])
)


@numba.njit(inline="always")
def _shift(starts: Any, members: Any, element: Any, change: Any, gains: Any, row: Any) -> None:
    for entry in range(uint64(starts[element]), uint64(starts[element + 1])):
        gains[row, members[entry]] += change


@numba.njit(inline="always")
def _shift_blocks(
    starts: Any,
    members: Any,
    element: Any,
    sign: Any,
    rooted: Any,
    block_of: Any,
    gains: Any,
    reached: Any,
    tally: Any,
) -> None:
    """An element counts for the block of its root, or else for those of all its members."""
    first, stop = starts[element], starts[element + 1]
    if rooted:
        stop = first + 1
    for entry in range(first, stop):
        tally[block_of[members[entry]]] += sign
    for entry in range(first, stop):
        block = block_of[members[entry]]
        change, tally[block] = tally[block], 0
        if change:
            _shift(starts, members, element, change, gains, block + 1)
            reached[block + 1] -= change


@numba.njit
def _toggle(sample: Any, nodes: Any, state: Any, node: Any, tally: Any) -> None:
    own, starts, members, weights, node_starts, elements, rooted = sample
    cover, gains, losses, reached, seeds, places, totals = state
    sign, fair, block_of = 1 - 2 * (places[node] > 0), len(reached) > 1, nodes[2]
    if sign > 0:
        seeds[totals[0]], places[node], losses[node] = node, totals[0] + 1, own[node]
    else:
        last = seeds[places[node] - 1] = seeds[totals[0] - 1]
        places[last] = places[node]
        places[node] = 0
    totals[0] += sign
    totals[1] += sign * nodes[0][node]
    reached[0] += sign * own[node]
    if fair:
        reached[block_of[node] + 1] += sign * own[node]
    stop = uint64(node_starts[node + 1])
    for entry in range(uint64(node_starts[node]), stop):
        prefetch(cover, elements[min(entry + uint64(12), stop - uint64(1))] * 8)
        element = elements[entry]
        others = cover[element, 0] - (sign < 0)
        other = cover[element, 1] ^ (node if sign < 0 else 0)
        cover[element, 0] += sign
        cover[element, 1] ^= node
        if others == 1:
            losses[other] -= sign * int64(weights[element])
        elif others == 0:
            change = sign * int64(weights[element])
            losses[node] += change
            reached[0] += change
            _shift(starts, members, element, -change, gains, 0)
            if fair:
                _shift_blocks(
                    starts, members, element, -sign, rooted, block_of, gains, reached, tally
                )


@numba.njit
def _offer(wholes: Any, state: Any, archive: Any) -> None:
    reached, seeds, (count, cost) = state[3], state[4], state[6]
    steps, emphases, values, sizes, sets = archive
    step = np.searchsorted(steps, cost)
    if count and step < len(steps):
        spread = fairness = reached[0] / wholes[0]
        for row in range(1, len(reached)):
            fairness = min(fairness, reached[row] / wholes[row])
        for level, emphasis in enumerate(emphases):
            value = spread + emphasis * (fairness - spread)
            if value > values[level, step]:
                values[level, step], sizes[level, step] = value, count
                for place in range(count):
                    sets[level, step, place] = seeds[place]


@numba.njit
def _least_useful(nodes: Any, state: Any, emphasis: Any, spared: Any) -> Any:
    """The seed whose loss per cost is least; of equals, the lowest. `spared` goes last."""
    _, reciprocals, block_of, wholes = nodes
    losses, reached, seeds = state[2], state[3], state[4]
    worth = np.ones(1)
    if emphasis:
        shares = (reached[1:] + 1) / wholes[1:]
        need = (shares.min() / shares) ** _SHARPNESS
        worth = 1 - emphasis + emphasis * need / need.sum() * wholes[0] / wholes[1:]
    least, found = np.inf, spared
    for node in seeds[: state[6][0]]:
        loss = losses[node] * reciprocals[node] * (worth[block_of[node]] if emphasis else 1.0)
        if node != spared and (loss < least or (loss == least and node < found)):
            least, found = loss, node
    return found


@numba.njit
def _most_useful(nodes: Any, gains: Any, places: Any, bounds: Any, room: Any) -> Any:
    """The affordable node of largest gain per cost, or -1. Gains only fall while a set grows, so
    a chunk's last known maximum bounds it."""
    costs, reciprocals = nodes[0], nodes[1]
    chunk = 0
    while True:
        for other in range(chunk + 1, len(bounds)):  # At first, all are unknown.
            if bounds[chunk] == np.inf:
                break
            chunk = other if bounds[other] > bounds[chunk] else chunk
        most, found = 0.0, -1
        for node in range(chunk * _CHUNK, min((chunk + 1) * _CHUNK, len(gains))):
            if gains[node] * reciprocals[node] > most and costs[node] <= room and not places[node]:
                most, found = gains[node] * reciprocals[node], node
        if most == bounds[chunk]:
            return found
        was_unknown, bounds[chunk] = bounds[chunk] == np.inf, most
        chunk = chunk + 1 if was_unknown and chunk + 1 < len(bounds) else 0


@cache
def block_gains_kernel() -> Any:
    @kernel(void(_SAMPLE, readonly(uint32), _STATE))
    def block_gains(sample: Any, block_of: Any, state: Any) -> None:
        """Fill in the blocks' rows of `gains`, for the empty set."""
        own, starts, members, weights, _, _, rooted = sample
        gains, unused, tally = state[1], state[3].copy(), np.zeros(len(state[3]), np.int64)
        for element in range(len(weights)):
            _shift_blocks(starts, members, element, 1, rooted, block_of, gains, unused, tally)
        for node, weight in enumerate(own):
            gains[block_of[node] + 1, node] += weight

    return block_gains


@cache
def walk_kernel() -> Any:
    @kernel(
        void(
            GENERATOR,
            _SAMPLE,
            _NODES,
            _STATE,
            _ARCHIVE,
            readonly(uint32),
            readonly(int64),
            float64,
            int64,
        )
    )
    def walk(
        rng: Any,
        sample: Any,
        nodes: Any,
        state: Any,
        archive: Any,
        start: Any,
        turns: Any,
        emphasis: float,
        spared: int,
    ) -> None:
        """Become the set `start`. Then, for each cost of `turns`, shrink or grow until it is met.

        With chance `emphasis`, a new seed is the best for the least-reached block.
        """
        gains, reached, seeds, places, totals = state[1], state[3], state[4], state[5], state[6]
        tally, wholes = np.zeros(len(reached), np.int64), nodes[3]
        wanted = np.zeros(len(places), boolean)
        for node in start:
            wanted[node] = True
            if not places[node]:
                _toggle(sample, nodes, state, int64(node), tally)
        for node in seeds[: totals[0]].copy():
            if not wanted[node]:
                _toggle(sample, nodes, state, int64(node), tally)
        _offer(wholes, state, archive)

        for cost in turns:
            shrinking = totals[1] > cost
            bounds = np.full((len(reached), -(-len(places) // _CHUNK)), np.inf)
            while totals[1] > cost or not shrinking:
                if shrinking:
                    node = int64(_least_useful(nodes, state, emphasis, spared))
                else:
                    row = 0
                    if emphasis and rng.random() < emphasis:
                        row = 1 + int(np.argmin(reached[1:] / wholes[1:]))
                    node = _most_useful(nodes, gains[row], places, bounds[row], cost - totals[1])
                    if node < 0:
                        break
                _toggle(sample, nodes, state, node, tally)
                _offer(wholes, state, archive)

    return walk
