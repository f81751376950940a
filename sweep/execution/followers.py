"""A *follower* is a step that runs in the same batch as the last of the steps that it needs.

That spares the driver a task, and a sample of cascades the journey to another node.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence

from sweep.core.steps import Step, StepKind
from sweep.execution.values import Values

# What waits for a larger batch becomes ready all at once, and fills batches of its own.
_MOST_FOLLOWED_STEPS = 32


def followers_of(
    steps: Sequence[Step],
    dependents: Mapping[bytes, Iterable[Step]],
    unmet_needs: Mapping[bytes, int],
    values: Values,
    seconds_per_step: Mapping[StepKind, float],
    room: float,
) -> list[Step]:
    """Return steps that wait only for these or for each other, in an order in which they can run.

    Args:
        dependents: The unfinished steps that need a step, by its key.
        unmet_needs: How many steps each unfinished one waits for, by its key.
        room: The seconds that the followers may take together. No kind of unknown cost follows.
    """
    if len(steps) > _MOST_FOLLOWED_STEPS:
        return []
    followers, unvisited, waiting_for = list[Step](), deque(steps), dict[Step, int]()
    unstored = {step.key for step in steps if not step.kind.stored}
    while unvisited:
        for step in dependents.get(unvisited.popleft().key, ()):
            waiting_for[step] = waiting_for.get(step, unmet_needs[step.key]) - 1
            kind, seconds = step.kind, seconds_per_step.get(step.kind, room)
            if waiting_for[step] or seconds >= room or kind.lanes:  # Lanes come from many batches.
                continue
            if any(need.key not in unstored for need in values.lost_among(step.needs)):
                continue
            if not kind.stored:
                # Such values fill memory. So only one follows, and only where one is made anyway.
                if len(unstored) != 1:
                    continue
                unstored.add(step.key)
            room -= seconds
            followers.append(step)
            unvisited.append(step)
    return followers


def memory_of_batch(calls: Sequence[Sequence[Step]], followers: Iterable[Step]) -> float:
    """Return the bytes that the most demanding of these calls and followers works in."""
    by_kind = defaultdict(list, {calls[0][0].kind: [*calls]})
    for step in followers:
        by_kind[step.kind].append([step])
    return max(kind.bytes_for(own) for kind, own in by_kind.items())
