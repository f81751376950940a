"""The errand on which a worker encodes rows, so that the driver has only to copy bytes."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa

from sweep.core.steps import errand
from sweep.execution.batch import Delivery
from sweep.results.fragments import Fragment, fragment_of
from sweep.results.rows import Portion, row_groups


class EncodedPortion(NamedTuple):
    fragments: list[Fragment]
    statuses: Counter[str]  # Of its cells.


def encoded(groups: Iterable[tuple[str, pa.Table]], with_empty: bool) -> EncodedPortion:
    fragments, statuses = [], Counter[str]()
    for table, rows in groups:
        if len(rows) or with_empty:
            fragments.append(fragment_of(table, rows))
        if table == "cells":
            statuses.update(rows["status"].to_pylist())
    return EncodedPortion(fragments, statuses)


@errand
def encode_rows(*, portion: Portion, with_empty: bool) -> Delivery:
    return Delivery(encoded(row_groups(portion), with_empty))
