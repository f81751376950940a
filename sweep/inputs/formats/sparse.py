"""Adjacency matrices that SciPy holds or reads: Matrix Market, MATLAB and NumPy files."""

import codecs
import io
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sweep.config.config import GraphSpec
from sweep.core.errors import UserError
from sweep.core.limits import check_graph_size, check_memory
from sweep.inputs.contents import check_archive_size, read_bytes
from sweep.inputs.raw import RawGraph, choose_relation, numbered_ids

# SciPy is imported where it is used, because that takes longer than reading most edge lists.
if TYPE_CHECKING:
    from scipy.sparse import sparray


def ask_for_direction(owner: str, finding: str) -> UserError:
    """Return the error for a matrix that could be directed or not, because of `finding`."""
    return UserError(
        f"the matrix in {owner} {finding}. Set `directed = false` if a tie holds both ways, or "
        "`directed = true` if it leads from its row to its column."
    )


def from_matrix(
    matrix: "sparray | NDArray[np.float64]", first_id: int, spec: GraphSpec
) -> RawGraph:
    """Return the graph with an arc from i to j for each entry in row i and column j.

    A symmetric matrix is undirected. The direction of a triangular one is left open.
    """
    from scipy import sparse

    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise UserError(f"an adjacency matrix is square, and this one is {matrix.shape}.")
    if matrix.dtype.kind not in "biuf":
        raise UserError(f"an adjacency matrix holds real numbers, not {matrix.dtype}.")
    ids = numbered_ids(first_id, matrix.shape[0])
    entries = sparse.coo_array(matrix, dtype=float).tocsr()  # This adds up repeated entries.
    notes = []
    if missing := np.count_nonzero(np.isnan(entries.data)):
        notes.append(f"{missing:,} missing entries taken as 0")
        entries.data[np.isnan(entries.data)] = 0
    entries.eliminate_zeros()
    if spec.weight is None and (entries.data != 1).any():
        notes.append("weights ignored")
        entries.data[:] = 1
    is_symmetric = not (entries != entries.T).nnz
    listed = sparse.tril(entries) if is_symmetric else entries.tocoo()
    directed: bool | None = not is_symmetric
    if directed and ((listed.row <= listed.col).all() or (listed.row >= listed.col).all()):
        directed = None
    return RawGraph(
        ids,
        listed.row,
        listed.col,
        directed,
        notes=notes,
        weights=None if spec.weight is None else pa.array(listed.data),
        two_way=np.ones(listed.nnz, bool) if is_symmetric else None,
    )


def read_matrix_market(path: Path, spec: GraphSpec) -> RawGraph:
    """Return the graph of a Matrix Market file. Its nodes are numbered from 1."""
    import scipy.io

    # SciPy needs the last line to be ended.
    data = read_bytes(path).removeprefix(codecs.BOM_UTF8).rstrip(b" \t\r\n\x1a") + b"\n"
    if b"\0" in data:
        raise UserError(f"{path} has zero bytes, so it is not a Matrix Market file.")
    try:
        rows, columns, entries, *_ = scipy.io.mminfo(io.BytesIO(data))
        check_graph_size(max(rows, columns), entries)
        matrix = scipy.io.mmread(io.BytesIO(data), spmatrix=False)
    except (ValueError, EOFError, OverflowError) as error:
        raise UserError(f"{path} is not a whole, valid Matrix Market file: {error}") from None
    raw = from_matrix(matrix, 1, spec)
    # The format has its own word for a triangle that stands for both, so any other is directed.
    return raw._replace(directed=True) if raw.directed is None else raw


def _matlab_matrix(path: Path, relation: list[str] | None) -> "sparray | NDArray[np.float64]":
    import scipy.io

    data = read_bytes(path)
    if data.startswith(b"MATLAB 7.3"):
        raise UserError(f"{path} is a MATLAB 7.3 file. In MATLAB, save it again with '-v7'.")
    squares = {
        name: (shape[0], kind)
        for name, shape, kind in scipy.io.whosmat(io.BytesIO(data))
        if len(shape) == 2 and shape[0] == shape[1] > 1 and kind not in ("cell", "struct", "char")
    }
    if not squares:
        raise UserError(
            f"{path} is a MATLAB file with no square matrix among its variables. If one is within "
            "a struct or a cell, save it as a variable of its own."
        )
    name = choose_relation(squares, relation, str(path))
    size, kind = squares[name]
    check_graph_size(size, 0)
    if kind not in ("sparse", "logical"):
        check_memory(8 * size**2, f"reading {path}", "Save the matrix as a sparse one.")
    return scipy.io.loadmat(io.BytesIO(data), variable_names=[name], spmatrix=False)[name]


def _numpy_matrix(path: Path, relation: list[str] | None) -> "sparray | NDArray[np.float64]":
    from scipy import sparse

    data = read_bytes(path)
    check_archive_size(path, data)
    arrays = np.load(io.BytesIO(data), allow_pickle=False)
    if isinstance(arrays, np.ndarray):
        return arrays
    if "format" not in arrays:
        return arrays[choose_relation(arrays.files, relation, str(path))]
    check_graph_size(arrays["shape"].max(), 0)
    matrix = sparse.load_npz(io.BytesIO(data))
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)  # SciPy does not check the indices when it loads.
    return matrix


def read_binary_matrix(path: Path, suffix: str, spec: GraphSpec) -> RawGraph:
    """Return the graph of a .mat, .npz or .npy file. Its nodes are numbered from 1."""
    kind, read = ("MATLAB", _matlab_matrix) if suffix == ".mat" else ("NumPy", _numpy_matrix)
    try:
        matrix = read(path, spec.relation)
    except UserError:
        raise
    except Exception as error:  # A damaged file can raise almost anything in these libraries.
        raise UserError(f"{path} is not a whole, valid {kind} file: {error}") from None
    raw = from_matrix(matrix, 1, spec)
    if raw.directed is None and spec.directed is None:
        raise ask_for_direction(str(path), "has ties on only one side of its diagonal")
    return raw
