"""Parameter values that arithmetic has left a hair off the number that was meant."""

import math
from typing import Any

_DIGITS = 10  # A number that someone meant has no more than this many.


def _is_long(value: float) -> bool:
    return float(f"{value:.{_DIGITS}g}") != value


def cleaned(value: Any) -> Any:
    """Return 0.3 for 0.1 + 0.2, in lists and tables too. Other values, such as 1 / 3, are kept."""
    if type(value) is float:
        short = float(f"{value:.{_DIGITS}g}")
        is_noise = not value.is_integer() and math.isclose(value, short, rel_tol=1e-14)
        return short if is_noise else value
    if type(value) is list:
        return [*map(cleaned, value)]
    if type(value) is dict:
        return {key: cleaned(each) for key, each in value.items()}
    return value


def _even_step(values: list[Any], position: int) -> float | None:
    """Return the step of three evenly spaced values that include this one, if there are such."""
    for first in range(max(position - 2, 0), min(position, len(values) - 3) + 1):
        low, middle, high = three = values[first : first + 3]
        are_numbers = {*map(type, three)} <= {int, float} and math.isfinite(high - low)
        if are_numbers and middle != low and math.isclose(middle - low, high - middle):
            return abs(middle - low)
    return None


def cleaned_axis(values: list[Any]) -> list[Any]:
    """As `cleaned`, for the values of one axis.

    The errors of `np.arange` are small beside its step and not beside each value: it gives -2e-16
    for 0. So a value in an evenly spaced run is rounded on the scale of that step.
    """
    result = []
    for position, value in enumerate(values):
        if type(value) is float and _is_long(value) and (step := _even_step(values, position)):
            short = round(value, 3 - math.floor(math.log10(step))) + 0.0
            value = short if abs(value - short) < 1e-9 * step else value
        result.append(cleaned(value))
    return result
