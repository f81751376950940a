"""A batch of steps, and how a worker runs it."""

import sys
import traceback
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from threadpoolctl import ThreadpoolController

from sweep.core import codec, compiling, pausing
from sweep.core.errors import describe_error
from sweep.core.steps import StepKind, unpack_arguments
from sweep.execution.time_limit import OutOfTime, time_limit
from sweep.user.dependencies import Observations
from sweep.user.user_code import UserFunction


class Call(NamedTuple):
    """One call of a step function: a single step, or several as lanes."""

    shared: bytes
    arguments: Sequence[bytes]
    checkpoints: Sequence[bytes | None] | None = None  # By step, if any has paused before.
    allowed_seconds: float | None = None


class Follower(NamedTuple):
    """A step that needs results of its own batch, and is left out if any of those is missing."""

    kind: StepKind
    call: Call
    awaited: Sequence[bytes]  # The keys of those results.


class Batch(NamedTuple):
    """Calls of one kind of step, which one worker runs in turn, and then their followers."""

    kind: StepKind
    calls: Sequence[Call]
    encoded: Mapping[bytes, bytes]  # Small results that the steps need, by key.
    held_keys: Sequence[bytes]  # The keys of the large ones, which travel beside the batch.
    max_seconds: float  # After this long, it hands its remaining calls back.
    pause_seconds: float
    followers: Sequence[Follower] = ()

    def unstored_keys(self) -> list[bytes]:
        """Return the keys of its steps that are not stored, whose values it returns beside it."""
        calls = [(self.kind, self.calls[0]), *(each[:2] for each in self.followers)]
        return [
            kind.key_of(call.shared, *call.arguments) for kind, call in calls if not kind.stored
        ]


class StillEncoded(NamedTuple):
    """A result that travels beside batches, and that each of them decodes."""

    data: bytes

    def __reduce__(self) -> tuple[Any, ...]:
        return StillEncoded, (codec.Uncopied(self.data),)


class Failure(NamedTuple):
    """Why a step gave no result."""

    step: str
    error: str
    traceback: str

    @classmethod
    def out_of_time(cls, kind: StepKind, details: str) -> "Failure":
        return cls(kind.name, "TimeoutError: the cell ran past cell_limits.seconds", details)


class Checkpoint(NamedTuple):
    """The encoded state of a step that has paused."""

    state: bytes


class Delivery(NamedTuple):
    """What an errand returns. It goes to the driver as it is, and not to the store."""

    content: Any


Result = bytes | Failure | Checkpoint | Delivery


class Report(NamedTuple):
    """What one call took, and what it gave for each of its steps."""

    seconds: float
    results: Sequence[Result]


class Outcome(NamedTuple):
    reports: list[Report]  # On the calls that there was time for.
    observed: Mapping[str, Observations] = {}  # What users' functions read, by the trace's name.
    has_compiled: bool = False  # No report counts the time that this took.
    followed: Mapping[int, Report] = {}  # On the followers that ran, by their positions.


def _evaluate(kind: StepKind, call: Call, values: Mapping[bytes, Any]) -> list[Any]:
    """Call the step function, and return a result for each step of the call."""
    shared = unpack_arguments(call.shared, values) if kind.shared else {}
    steps = [unpack_arguments(packed, values) for packed in call.arguments]
    for arguments, state in zip(steps, call.checkpoints or (), strict=False):
        arguments["resume"] = state and codec.decode(state)
    if not kind.lanes:
        return [kind.function(**shared, **steps[0])]
    results = kind.function(**shared, **{name: [step[name] for step in steps] for name in steps[0]})
    if len(results) != len(steps):
        raise ValueError(f"{kind.name} gave {len(results)} results for {len(steps)} lanes")
    return results


def _encoded(result: Any) -> Result:
    if isinstance(result, pausing.Paused):
        return Checkpoint(codec.compressed(result.state))
    return result if isinstance(result, Delivery) else codec.compressed(result)


def _attempt(kind: StepKind, call: Call, values: Mapping[bytes, Any]) -> tuple[list[Result], Any]:
    """Return an encoded result or a failure for each step, and the value of an unstored one."""
    try:
        results = _evaluate(kind, call, values)
        return ([*map(_encoded, results)], None) if kind.stored else ([b""], results[0])
    except (Exception, SystemExit) as error:
        if len(call.arguments) == 1:
            return [Failure(kind.name, describe_error(error), traceback.format_exc())], None
    # One lane must not take the others with it.
    middle = len(call.arguments) // 2
    halves = [
        Call(call.shared, call.arguments[half], call.checkpoints and call.checkpoints[half])
        for half in (slice(middle), slice(middle, None))
    ]
    return [result for half in halves for result in _attempt(kind, half, values)[0]], None


def _attempt_in_time(
    kind: StepKind, call: Call, values: Mapping[bytes, Any], expendable: bool
) -> tuple[list[Result], Any]:
    if call.allowed_seconds is None:
        return _attempt(kind, call, values)
    try:
        with time_limit(call.allowed_seconds, expendable):
            return _attempt(kind, call, values)
    except OutOfTime:
        return [Failure.out_of_time(kind, traceback.format_exc())] * len(call.arguments), None


@lru_cache(maxsize=1)
def _thread_pools(modules_imported: int) -> ThreadpoolController:
    """Return the libraries' thread pools. They are slow to find, and only an import adds one."""
    return ThreadpoolController()


class _Runner:
    """Runs the calls of a batch, and keeps the results that its followers await."""

    def __init__(self, batch: Batch, held: Sequence[Any], expendable: bool) -> None:
        self.values = {key: codec.decode(data) for key, data in batch.encoded.items()}
        for key, value in zip(batch.held_keys, held, strict=True):
            self.values[key] = (
                codec.decode(value.data) if isinstance(value, StillEncoded) else value
            )
        self._awaited = {key for follower in batch.followers for key in follower.awaited}
        self._awaited.update(batch.unstored_keys())
        self._expendable, self._now = expendable, compiling.clock_without()
        self._deadline = self._now + batch.max_seconds

    @property
    def has_time(self) -> bool:
        return self._now <= self._deadline

    def run(self, kind: StepKind, call: Call) -> Report:
        results, value = _attempt_in_time(kind, call, self.values, self._expendable)
        if self._awaited:
            keys = [kind.key_of(call.shared, arguments) for arguments in call.arguments]
            for key, result in zip(keys, results, strict=True):
                if key in self._awaited and isinstance(result, bytes):
                    # Decoded, so that a follower gets just what it would get from the store.
                    self.values[key] = codec.decode(result) if kind.stored else value
        before, self._now = self._now, compiling.clock_without()
        return Report(self._now - before, results)


def run_batch(batch: Batch, held: Sequence[Any], expendable: bool) -> tuple[Outcome, list[Any]]:
    """Return the batch's outcome, and a value for each of its `unstored_keys`.

    An `expendable` process is ended if a call cannot be stopped at its time limit.
    """
    reports, followed, compiled_before = list[Report](), dict[int, Report](), compiling.count()
    # Sums in BLAS depend on its number of threads, and results must not.
    with _thread_pools(len(sys.modules)).limit(limits=1), pausing.after(batch.pause_seconds):
        runner = _Runner(batch, held, expendable)
        for call in batch.calls:
            reports.append(runner.run(batch.kind, call))
            if not runner.has_time:
                break
        for position, (kind, call, awaited) in enumerate(batch.followers):
            if runner.has_time and all(key in runner.values for key in awaited):
                followed[position] = runner.run(kind, call)
    functions = [each for each in held if isinstance(each, UserFunction)]
    observed = {each.trace_name: each.observations for each in functions}
    outcome = Outcome(reports, observed, compiling.count() > compiled_before, followed)
    return outcome, [*map(runner.values.get, batch.unstored_keys())]
