"""Numbers from the text of a user's file."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sweep.core.errors import UserError, examples

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def is_number(text: str) -> bool:
    """Return whether a text is a number with, at most, a decimal point and an exponent."""
    return bool(re.fullmatch(_NUMBER, text))


def _with_decimal_points(values: pa.Array) -> pa.Array:
    """Return the texts with points for commas, unless they could separate thousands."""
    with_comma = values.filter(pc.match_substring(values, ","))
    decimal = pc.invert(pc.match_substring_regex(with_comma, r"^[+-]?[1-9]\d{0,2}(,\d{3})+$"))
    if pc.any(decimal).as_py() and not pc.any(pc.match_substring(values, ".")).as_py():
        return pc.replace_substring(values, ",", ".")
    return values


def parse_numbers(texts: pa.Array, owner: str) -> NDArray[np.float64]:
    """Return the texts as finite numbers. An error calls them `owner`, and shows the wrong ones."""
    texts = texts.cast(pa.string())
    texts = _with_decimal_points(pc.replace_substring(texts.fill_null(""), "\N{MINUS SIGN}", "-"))
    if wrong := texts.filter(pc.invert(pc.match_substring_regex(texts, _NUMBER))):
        raise UserError(
            f"{owner} should hold plain numbers with a decimal point, but has "
            f"{examples(wrong.unique().to_pylist())}."
        )
    numbers = texts.cast(pa.float64()).to_numpy() + 0.0  # Adding zero turns -0.0 into 0.0.
    if not np.isfinite(numbers).all():
        raise UserError(f"{owner} has a number too large to hold.")
    return numbers
