"""Stored results are reused by a step's name and version, so its numbers must keep to them.

`step_digests.txt` has a line for each kind of step: its name, version, digest and defaults.
"""

import dataclasses
import hashlib
from functools import cache

import numpy as np
import pyarrow as pa
import pytest

from step_cases import all_cases
from support import ROOT
from sweep.core.steps import KINDS, step
from sweep.planning import scenarios, user_task  # noqa: F401 (They define steps.)
from sweep.planning.registry import find_task, task_names

RECORDED = {
    line.split()[0]: line for line in (ROOT / "tests/step_digests.txt").read_text().splitlines()
}
for _name in task_names():
    find_task(_name)
BUILT_IN = sorted(name for name, kind in KINDS.items() if kind.__module__.startswith("sweep"))
cases = cache(all_cases)


def numbers_in(value):
    """Return a value as text, with floats to 7 digits, since CPUs differ in the last ones."""
    if dataclasses.is_dataclass(value):
        return numbers_in([getattr(value, field.name) for field in dataclasses.fields(value)])
    if isinstance(value, dict):
        return numbers_in(sorted(value.items()))
    if isinstance(value, np.ndarray | np.generic):
        return numbers_in(value.tolist())
    if isinstance(value, pa.Array | pa.Table):
        return numbers_in(value.to_pylist())
    if isinstance(value, list | tuple):
        return f"[{' '.join(map(numbers_in, value))}]"
    assert value is None or isinstance(value, str | int | float), value
    return f"{round(value, 9) + 0.0:.7g}" if isinstance(value, float) else repr(value)


def line_of(kind):
    results = [kind.function(**arguments) for arguments in cases()[kind.name]]
    digest = hashlib.sha256(numbers_in(results).encode()).hexdigest()[:16]
    defaults = [f"{key}={value!r}" for key, value in (kind.function.__kwdefaults__ or {}).items()]
    return " ".join([kind.name, str(kind.version), digest, *defaults])


def check(kind, recorded):
    line = line_of(kind)
    if line == recorded:
        return
    _, version, digest, *defaults = recorded.split() if recorded else ("", "0", "")
    # A step may gain an argument with a default, as long as its numbers stay.
    keeps_its_results = digest == line.split()[2] and set(defaults) <= set(line.split()[3:])
    if kind.version <= int(version) and not keeps_its_results:
        pytest.fail(f"{kind.name} has other numbers or defaults than before. Raise its version.")
    pytest.fail(f"Put this line in tests/step_digests.txt:\n{line}")


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_step_keeps_its_numbers_until_its_version_is_raised(name):
    check(KINDS[name], RECORDED.get(name))


def test_every_kind_has_a_case_and_nothing_else_has():
    assert sorted(cases()) == sorted(RECORDED) == BUILT_IN


def test_the_guard_tells_a_silent_change_from_a_raised_version():
    def other_beta(*, factor, largest):
        return factor / largest * 1.0001

    changed = dataclasses.replace(KINDS["ising.beta"], function=other_beta)
    with pytest.raises(pytest.fail.Exception, match="Raise its version"):
        check(changed, RECORDED["ising.beta"])
    raised = dataclasses.replace(changed, version=changed.version + 1)
    with pytest.raises(pytest.fail.Exception, match="Put this line") as advice:
        check(raised, RECORDED["ising.beta"])
    check(raised, str(advice.value).splitlines()[-1])

    chain = KINDS["ising.chain"]
    with pytest.raises(pytest.fail.Exception, match="Raise its version"):
        check(chain, RECORDED[chain.name].replace("'metropolis'", "'glauber'"))


def test_two_steps_cannot_share_a_name():
    with pytest.raises(ValueError, match=r"two steps are named 'ising\.beta'"):
        step("ising.beta")(lambda *, x: x)


def test_a_wrong_argument_is_refused_when_a_step_is_defined_or_planned():
    with pytest.raises(TypeError, match=r"does not take \['facter'\]"):
        KINDS["ising.beta"](facter=1, largest=2)
    with pytest.raises(TypeError, match=r"also needs \['largest'\]"):
        KINDS["ising.beta"](factor=1)
    with pytest.raises(TypeError, match="`shared` names"):
        step("test.shared", shared=("grap",), lanes=2)(lambda *, graph: graph)
    with pytest.raises(TypeError, match="keyword arguments only"):
        step("test.positional")(lambda graph: graph)
