"""A *follower* is a step that runs in the same batch as the last of the steps that it needs.

That spares the driver a task, and a sample of cascades the journey to another node.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence

from sweep.core.steps import Step, StepKind


def followers_of(
    steps: Iterable[Step],
    dependents: Mapping[bytes, Iterable[Step]],
    unmet_needs: Mapping[bytes, int],
    seconds_per_step: Mapping[StepKind, float],
    room: float,
    has_its_values: Callable[[Step], bool],
) -> list[Step]:
    """Return steps that wait only for these or for each other, in an order in which they can run.

    Args:
        dependents: The unfinished steps that need a step, by its key.
        unmet_needs: How many steps each unfinished one waits for, by its key.
        room: The seconds that the followers may take together. No kind of unknown cost follows.
        has_its_values: Says whether the results that a step no longer waits for are still at hand.
    """
    followers, unvisited, waiting_for = list[Step](), deque(steps), dict[Step, int]()
    while unvisited:
        for step in dependents.get(unvisited.popleft().key, ()):
            kind = step.kind
            # Lanes gather from many batches, and a task returns only one value that is not stored.
            if kind.lanes or not kind.stored:
                continue
            waiting_for[step] = unmet = waiting_for.get(step, unmet_needs[step.key]) - 1
            if not unmet and seconds_per_step.get(kind, room) < room and has_its_values(step):
                room -= seconds_per_step[kind]
                followers.append(step)
                unvisited.append(step)
    return followers


def memory_of_batch(calls: Sequence[Sequence[Step]], followers: Iterable[Step]) -> float:
    """Return the bytes that the most demanding of these calls and followers works in."""
    by_kind = defaultdict(list, {calls[0][0].kind: [*calls]})
    for step in followers:
        by_kind[step.kind].append([step])
    return max(kind.bytes_for(own) for kind, own in by_kind.items())
