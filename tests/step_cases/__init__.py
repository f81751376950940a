"""A small input for every kind of step.

No input is the result of another stored step, so a new version of one step changes one digest.
"""

from step_cases.block import block_cases
from step_cases.cascade import cascade_cases
from step_cases.contagion import contagion_cases
from step_cases.engine import engine_cases
from step_cases.ising import ising_cases


def all_cases():
    return engine_cases() | cascade_cases() | contagion_cases() | block_cases() | ising_cases()
