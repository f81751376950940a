"""Adjacency matrices: SciPy's, and Matrix Market files."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import scipy.io

from sweep.core.errors import UserError
from sweep.core.limits import check_graph_size
from sweep.inputs.raw import RawGraph, numbered_ids


def from_sparse(matrix: Any, first_id: int, weighted: bool, symmetric: bool = False) -> RawGraph:
    """An entry in row i and column j is an arc from i to j."""
    if matrix.shape[0] != matrix.shape[1]:
        raise UserError(f"an adjacency matrix is square, and this one is {matrix.shape}.")
    matrix = matrix.tocoo()
    listed = (matrix.data != 0) & ((matrix.row >= matrix.col) | (not symmetric))
    return RawGraph(
        numbered_ids(first_id, matrix.shape[0]),
        matrix.row[listed],
        matrix.col[listed],
        directed=False if symmetric else None,
        notes=[] if weighted or (matrix.data[listed] == 1).all() else ["weights ignored"],
        weights=pa.array(matrix.data[listed].astype(float)) if weighted else None,
    )


def read_matrix_market(path: Path, weighted: bool) -> RawGraph:
    try:
        rows, _, entries, layout, _, symmetry = scipy.io.mminfo(path)
        if layout != "coordinate":
            raise UserError(f"{path} should hold a matrix in coordinate form.")
        check_graph_size(rows, entries)
        matrix = scipy.io.mmread(path, spmatrix=False)
    except (ValueError, EOFError) as error:
        raise UserError(f"{path} is not a whole, valid Matrix Market file: {error}") from None
    return from_sparse(matrix, 1, weighted, symmetric=symmetry != "general")
