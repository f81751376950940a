"""A batch of steps of one kind, and how a worker runs it."""

import sys
import time
import traceback
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from threadpoolctl import ThreadpoolController

from sweep import codec
from sweep.steps import StepKind, unpack_arguments

# A batch that runs longer than this hands its remaining calls back.
MAX_SECONDS = 2.0


class Call(NamedTuple):
    """One call of a step function: a single step, or several as lanes."""

    shared: bytes
    arguments: Sequence[bytes]


class Batch(NamedTuple):
    kind: StepKind
    calls: Sequence[Call]
    encoded: Mapping[bytes, bytes]  # Small results that the steps need, by key.
    held_keys: Sequence[bytes]  # The keys of the large ones, which travel beside the batch.


class Failure(NamedTuple):
    step: str
    error: str
    traceback: str


class Report(NamedTuple):
    """What one call gave: per step, its encoded result or its failure."""

    seconds: float
    results: Sequence[bytes | Failure]


def _evaluate(kind: StepKind, call: Call, values: Mapping[bytes, Any]) -> list[Any]:
    shared = unpack_arguments(call.shared, values)
    steps = [unpack_arguments(packed, values) for packed in call.arguments]
    if not kind.lanes:
        return [kind.function(**shared, **steps[0])]
    results = kind.function(**shared, **{name: [step[name] for step in steps] for name in steps[0]})
    if len(results) != len(steps):
        raise ValueError(f"{kind.name} gave {len(results)} results for {len(steps)} lanes")
    return results


def _attempt(
    kind: StepKind, call: Call, values: Mapping[bytes, Any]
) -> tuple[list[bytes | Failure], Any]:
    try:
        results = _evaluate(kind, call, values)
        if kind.stored:
            return [codec.encode(result) for result in results], None
        return [b""], results[0]
    except (Exception, SystemExit) as error:
        if len(call.arguments) == 1:
            summary = f"{type(error).__name__}: {error}"
            return [Failure(kind.name, summary, traceback.format_exc())], None
    # One lane must not take the others with it.
    middle = len(call.arguments) // 2
    halves = (call.arguments[:middle], call.arguments[middle:])
    return [r for half in halves for r in _attempt(kind, Call(call.shared, half), values)[0]], None


@lru_cache(maxsize=1)
def _thread_pools(modules_imported: int) -> ThreadpoolController:
    """Finding them takes milliseconds, and only an import can add one."""
    return ThreadpoolController()


def run_batch(batch: Batch, *held: Any) -> tuple[list[Report], Any]:
    """Reports on the calls that there was time for, and the value of a step that is not stored."""
    values = {key: codec.decode(data) for key, data in batch.encoded.items()}
    values.update(zip(batch.held_keys, held, strict=True))
    reports, value = [], None
    # Sums in BLAS depend on its number of threads, and results must not.
    with _thread_pools(len(sys.modules)).limit(limits=1):
        began = now = time.perf_counter()
        for call in batch.calls:
            results, value = _attempt(batch.kind, call, values)
            before, now = now, time.perf_counter()
            reports.append(Report(now - before, results))
            if now - began > MAX_SECONDS:
                break
    return reports, value
