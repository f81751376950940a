"""Steps: pure function calls, each named by a hash of all that decides its result."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import msgpack

from sweep.core import codec
from sweep.core.graph import Edges
from sweep.core.libraries import numerical_versions

_REFERENCE = 2
_NOTHING = msgpack.packb({})


class GraphSize(NamedTuple):
    """The size of the largest graph that a step depends on."""

    arcs: int
    nodes: int


class Demand(NamedTuple):
    """What a step's estimate of its memory may depend on."""

    arcs: int
    nodes: int
    lanes: int  # How many steps the call computes side by side.
    arguments: Mapping[str, Any]  # The first step's. Results of other steps are None here.


_NO_GRAPH = GraphSize(0, 0)


class Step:
    """A planned call of a step function. As an argument of another step, it stands for its result.

    Attributes:
        key: A hash of the kind and the arguments, under which the result is stored.
        needs: The steps and inputs among its arguments.
        shared: The packed arguments that it must have in common with the other lanes of its call.
        arguments: The rest of its arguments, packed.
    """

    __slots__ = ("arguments", "key", "kind", "needs", "shared", "size")

    def __init__(self, kind: "StepKind", arguments: dict[str, Any]) -> None:
        needs: dict[bytes, Step | Input] = {}

        def refer(value: object) -> object:
            if not isinstance(value, Source):
                raise TypeError(
                    f"{kind.name} was given a {type(value).__name__}; "
                    "arguments are plain values, steps and inputs"
                )
            needs[value.key] = value
            return tuple.__new__(msgpack.ExtType, (_REFERENCE, value.key))  # Skips slow checks.

        pack = msgpack.Packer(default=refer, buf_size=512).pack
        self.kind = kind
        for name, default in kind.defaults.items():
            if name in arguments and arguments[name] == default:
                del arguments[name]
        # Workers decode these very bytes, so what runs is what was hashed.
        self.shared: bytes = _NOTHING
        if kind.shared:
            self.shared = pack({n: arguments[n] for n in kind.shared if n in arguments})
        self.arguments: bytes = pack({n: arguments[n] for n in kind.unshared if n in arguments})
        self.needs = tuple(needs.values())
        self.size = _NO_GRAPH
        for need in self.needs:
            if need.size > self.size:
                self.size = need.size
        self.key = kind.key_of(self.shared, self.arguments)

    def in_call_of(self, other: "Step") -> "Step":
        """Return this step with another's shared arguments, which must refer to the same steps.

        It is several times quicker than planning that step from its arguments.
        """
        moved = Step.__new__(Step)
        moved.kind, moved.needs, moved.size = self.kind, self.needs, self.size
        moved.shared, moved.arguments = other.shared, self.arguments
        moved.key = self.kind.key_of(moved.shared, moved.arguments)
        return moved


class Input:
    """Data that the driver holds, named by its content."""

    __slots__ = ("key", "size", "value")

    def __init__(self, value: Any, content: object = None) -> None:
        """`content` identifies a value that cannot be encoded as it is."""
        self.value, self.size = value, _NO_GRAPH
        if isinstance(value, Edges):
            self.size = GraphSize(len(value.codes) * (1 if value.directed else 2), value.nodes)
        self.key = codec.digest(codec.encode(value if content is None else content))


Source = Step | Input


def upstream(
    ends: Iterable[Step], skip: Callable[[Step], bool] | None = None, seen: set[bytes] | None = None
) -> list[Step]:
    """Return these steps and all that they need, once each, with every step after its needs.

    Args:
        skip: Says which steps to leave out, with whatever only they need.
        seen: The keys of steps to pass over. The keys that are visited are added to it.
    """
    seen, ordered = set() if seen is None else seen, []
    # A stack, not recursion: a pipeline of epochs can be thousands of steps deep.
    stack: list[tuple[Step | None, Any]] = [(None, iter(ends))]
    while stack:
        for need in stack[-1][1]:
            if need.key not in seen:
                seen.add(need.key)
                if isinstance(need, Step) and not (skip and skip(need)):
                    stack.append((need, iter(need.needs)))
                    break
        else:
            if done := stack.pop()[0]:
                ordered.append(done)
    return ordered


def unpack_arguments(packed: bytes, values: Mapping[bytes, Any]) -> dict[str, Any]:
    """Return a step's arguments, with each step or input among them replaced by its value."""
    return msgpack.unpackb(packed, ext_hook=lambda code, key: values[key], strict_map_key=False)


@dataclass(eq=False)
class StepKind:
    """A function that steps call. Calling this object plans a step, and computes nothing."""

    function: Callable[..., Any]
    name: str
    version: int
    stored: bool
    shared: Sequence[str]
    lanes: int | None
    memory: Callable[[Demand], float] | None
    pauses: bool = field(init=False)
    defaults: dict[str, Any] = field(init=False)

    def __post_init__(self) -> None:
        parameters = inspect.signature(self.function).parameters
        if any(each.kind is not each.KEYWORD_ONLY for each in parameters.values()):
            raise TypeError(f"step {self.name}: its function must take keyword arguments only")
        if unknown := sorted(set(self.shared) - parameters.keys()):
            raise TypeError(f"step {self.name}: `shared` names {unknown}, which it does not take")
        self._allowed = frozenset(parameters) - {"resume"}
        self.unshared = sorted(self._allowed - set(self.shared))
        self._required = {name for name, each in parameters.items() if each.default is each.empty}
        self.defaults = self.function.__kwdefaults__ or {}
        self.pauses = "resume" in self.defaults
        if self.lanes:
            self.defaults = {n: v for n, v in self.defaults.items() if n in self.shared}
        self.__module__ = self.function.__module__

    @cached_property
    def identity(self) -> bytes:
        """The part of a step's key that does not depend on its arguments."""
        return codec.digest(codec.encode([self.name, self.version, numerical_versions()]))

    def key_of(self, shared: bytes, arguments: bytes) -> bytes:
        """Return the key of the step that has these packed arguments."""
        return codec.digest(self.identity + shared + arguments)

    def __call__(self, **arguments: Any) -> Step:
        if not self._required <= arguments.keys() <= self._allowed:
            unknown = sorted(arguments.keys() - self._allowed)
            missing = sorted(self._required - arguments.keys())
            problem = f"does not take {unknown}" if unknown else f"also needs {missing}"
            raise TypeError(f"step {self.name} {problem}")
        return Step(self, arguments)

    def bytes_for(self, calls: Sequence[Sequence[Step]]) -> float:
        """Return the working memory of a batch of calls, each of which is a list of steps."""
        if not self.memory:
            return 0
        lanes = max(calls, key=lambda lanes: (lanes[0].size, len(lanes)))
        step, unknown = lanes[0], defaultdict[bytes, None](lambda: None)
        arguments = unpack_arguments(step.shared, unknown) | unpack_arguments(
            step.arguments, unknown
        )
        return self.memory(Demand(*step.size, len(lanes), self.defaults | arguments))

    def __reduce__(self) -> str:
        return self.function.__name__


# Every kind that has been defined, by name. Two of one name would share their stored results.
KINDS: dict[str, StepKind] = {}


def _register(kind: StepKind) -> StepKind:
    """Record a new kind. A module that is imported again may define its own kinds again."""
    places = [
        f"{each.__module__}.{each.function.__qualname__}"
        for each in (KINDS.get(kind.name, kind), kind)
    ]
    if places[0] != places[1]:
        raise ValueError(f"two steps are named {kind.name!r}: {places[0]} and {places[1]}")
    KINDS[kind.name] = kind
    return kind


def step(
    name: str,
    *,
    version: int = 1,
    stored: bool = True,
    shared: Sequence[str] = (),
    lanes: int | None = None,
    memory: Callable[[Demand], float] | None = None,
) -> Callable[[Callable[..., Any]], StepKind]:
    """Make a module-level function of keyword arguments a kind of step.

    An argument at its default is no part of the key, so a step can gain one and keep its results.
    A long step can pause: see `sweep.core.pausing`.

    Args:
        name: Part of every key, so unique among all kinds.
        version: Raise it whenever the function's results or defaults change.
        stored: If false, the result may be any object. It stays in the object store while steps
            need it, and a later run that needs it computes it again.
        shared, lanes: With `lanes`, up to that many steps whose `shared` arguments are equal make
            one call, of which each is a *lane*. Every other argument then arrives as a list with
            an item per lane, and the function returns a list. No step's result may depend on
            which others share its call.
        memory: The bytes that a call works in, besides its arguments. Ray runs only as many calls
            on a node as fit.
    """
    if lanes and not stored:
        raise ValueError(f"{name}: a step with lanes must be stored")
    if shared and not lanes:
        raise ValueError(f"{name}: `shared` has a meaning only with `lanes`")
    return lambda function: _register(
        StepKind(function, name, version, stored, tuple(shared), lanes, memory)
    )


def errand(function: Callable[..., Any]) -> StepKind:
    """Make a function a kind of step that works for the driver. Its results are never reused."""
    return StepKind(function, function.__name__, 1, True, (), None, None)
