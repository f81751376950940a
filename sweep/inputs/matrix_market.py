"""Matrix Market files, whose nodes are numbered from 1."""

from pathlib import Path

import scipy.io

from sweep.errors import UserError
from sweep.inputs.raw import RawGraph, numbered_ids


def read_matrix_market(path: Path) -> RawGraph:
    try:
        rows, columns, _, layout, field, symmetry = scipy.io.mminfo(path)
        if rows != columns or layout != "coordinate":
            raise UserError(f"{path} should hold a square matrix in coordinate form.")
        matrix = scipy.io.mmread(path, spmatrix=False)
    except ValueError as error:
        raise UserError(f"{path} is not a whole, valid Matrix Market file: {error}") from None
    symmetric = symmetry != "general"
    listed = (matrix.data != 0) & ((matrix.row >= matrix.col) | (not symmetric))
    return RawGraph(
        numbered_ids(1, rows),
        matrix.row[listed],
        matrix.col[listed],
        directed=False if symmetric else None,
        notes=[] if field == "pattern" else ["weights ignored"],
    )
