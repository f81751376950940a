"""Planning a step from another one."""

from sweep.core.steps import Input, step


@step("steps.lane", shared=("graph", "seed"), lanes=4)
def lane(*, graph, seed, member, control):
    return member


def test_a_step_in_the_call_of_another_is_the_step_with_those_shared_arguments():
    graph, control = Input([1]), Input([2])
    own = lane(graph=graph, seed=0, member=3, control=control)
    moved = own.in_call_of(lane(graph=graph, seed=7, member=0, control=None))
    direct = lane(graph=graph, seed=7, member=3, control=control)
    assert moved.key != own.key
    for name in direct.__slots__:
        assert getattr(moved, name) == getattr(direct, name)
