"""Steps: pure function calls, each named by a hash of all that decides its result."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgpack

from sweep import codec

_REFERENCE = 2


class Step:
    """A planned call. Passed as an argument of another, it stands for its result."""

    __slots__ = ("arguments", "key", "kind", "needs", "shared")

    def __init__(self, kind: "StepKind", arguments: dict[str, Any]) -> None:
        needs: dict[bytes, Step | Input] = {}

        def refer(value: object) -> object:
            if not isinstance(value, Step | Input):
                raise TypeError(
                    f"{kind.name} was given a {type(value).__name__}; "
                    "arguments are plain values, steps and inputs"
                )
            needs[value.key] = value
            return tuple.__new__(msgpack.ExtType, (_REFERENCE, value.key))  # Skips slow checks.

        pack = msgpack.Packer(default=refer, buf_size=512).pack
        self.kind = kind
        for name, default in kind.defaults.items():
            if arguments.get(name, default) == default:
                arguments.pop(name, None)
        # Workers decode these very bytes, so what runs is what was hashed.
        self.shared: bytes = pack(
            {name: arguments.pop(name) for name in kind.shared if name in arguments}
        )
        self.arguments: bytes = pack(dict(sorted(arguments.items())))
        self.needs = tuple(needs.values())
        self.key = codec.digest(kind.identity + self.shared + self.arguments)


class Input:
    """Data that the driver holds, named by its content."""

    __slots__ = ("key", "value")

    def __init__(self, value: Any, content: object = None) -> None:
        """`content` identifies a value that `sweep.codec` cannot encode as it is."""
        self.value = value
        self.key = codec.digest(codec.encode(value if content is None else content))


Source = Step | Input


def unpack_arguments(packed: bytes, values: Mapping[bytes, Any]) -> dict[str, Any]:
    """A step's arguments, with each reference replaced by the value of that key."""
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
    identity: bytes = field(init=False)
    defaults: dict[str, Any] = field(init=False)

    def __post_init__(self) -> None:
        self.identity = codec.encode([self.name, self.version])
        self.defaults = self.function.__kwdefaults__ or {}
        if self.lanes:
            self.defaults = {n: v for n, v in self.defaults.items() if n in self.shared}
        self.__module__ = self.function.__module__

    def __call__(self, **arguments: Any) -> Step:
        return Step(self, arguments)

    def __reduce__(self) -> str:
        return self.function.__name__


def step(
    name: str,
    *,
    version: int = 1,
    stored: bool = True,
    shared: Sequence[str] = (),
    lanes: int | None = None,
) -> Callable[[Callable[..., Any]], StepKind]:
    """Make a module-level function of keyword arguments a kind of step.

    An argument at its default is no part of the key, so a step can gain one and keep its results.

    Args:
        name: Part of every key, so unique among all kinds.
        version: Raise it whenever the function's results change.
        stored: If false, the result may be any object. It stays in the object store while steps
            need it, and a later run that needs it computes it again.
        shared, lanes: With `lanes`, up to that many steps whose `shared` arguments are equal make
            one call. Every other argument then arrives as a list with an item per step, and the
            function returns a list. No step's result may depend on which others share its call.
    """
    if lanes and not stored:
        raise ValueError(f"{name}: a step with lanes must be stored")
    return lambda function: StepKind(function, name, version, stored, tuple(shared), lanes)
