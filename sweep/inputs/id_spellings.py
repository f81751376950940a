"""Ids in tables that are written in more than one way, by a program or by a slip of the hand."""

import unicodedata
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from sweep.core.errors import UserError, examples
from sweep.inputs.cells import MISSING_MARKS, all_match, is_among
from sweep.networks.numbers import is_number

# pandas writes 7 as 7.0 in a column that has gaps, and NumPy writes it as 7.000e+00.
_DECIMAL_NOTATION = r"^-?[0-9]+(\.0+|(\.[0-9]+)?[eE]\+[0-9]{1,2})$"
# Comparing more ids than this would slow the loading of large graphs, which nobody types.
_MOST_COMPARED_IDS = 100_000


def as_whole_numbers(ids: pa.Array) -> pa.Array:
    """Return the ids with 7 for 7.0 or 7e+00 if all are whole numbers, and else as given."""
    is_decimal = pc.match_substring_regex(ids, _DECIMAL_NOTATION)
    if not pc.any(is_decimal).as_py():
        return ids
    others = ids.filter(pc.invert(pc.or_(is_decimal, is_among(ids, ["", *MISSING_MARKS]))))
    if len(others) and not all_match(others, r"^-?\d+$"):
        return ids
    spellings = ids.filter(is_decimal).unique()
    numbers = [Decimal(text) for text in spellings.to_pylist()]
    if any(number != int(number) for number in numbers):
        return ids
    plain = pa.array([str(int(number)) for number in numbers], ids.type)
    return pc.coalesce(plain.take(pc.index_in(ids, spellings)), ids)


def refuse_ids_written_two_ways(owner: str, ids: pa.Array) -> None:
    """Refuse "7" beside "7.0", where other ids keep these from being taken as one number."""
    with_point = ids.filter(pc.ends_with(ids, ".0"))
    if len(with_point):
        twins = with_point.filter(pc.is_in(pc.utf8_slice_codeunits(with_point, 0, -2), ids))
        if len(twins):
            raise UserError(
                f"{owner} has ids both with and without a decimal point, such as {twins[0]}. "
                "Write each id one way."
            )


def notes_on_odd_ids(ids: pa.Array) -> list[str]:
    """Return notes on the distinct `ids` that may be typos. They stay nodes of their own."""
    if len(ids) > _MOST_COMPARED_IDS:
        return []
    texts, notes = ids.to_pylist(), []
    first_spelling: dict[str, str] = {}
    look_alikes = []
    for text in texts:
        folded = unicodedata.normalize("NFKC", text).casefold().rstrip(".")
        if first_spelling.setdefault(folded, text) != text:
            look_alikes.append((first_spelling[folded], text))
    if look_alikes:
        some = examples(look_alikes[0])
        notes.append(
            f"{len(look_alikes):,} ids look like another but are kept apart, such as {some}"
        )
    words = [text for text in texts if not is_number(text)]
    if 0 < len(words) < len(texts) / 4:
        notes.append(f"{len(words):,} ids are words among numbers, such as {examples(words[:3])}")
    return notes
