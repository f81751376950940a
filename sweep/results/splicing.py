"""Joining Parquet files of one schema into one, without decoding their rows.

A Parquet file is four magic bytes, its row groups, and a footer that says where each column of each
group lies. So the groups can be copied as they are, once the positions in the footer are moved.
pyarrow merges footers, but cannot move positions. A footer is in Thrift's compact protocol.
"""

from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

_MAGIC = b"PAR1"
_TAIL = 8  # The footer's length, and the magic bytes again.
_COPIED_BYTES = 2**24

_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)

# Where a footer has positions, by the numbers of the fields in parquet.thrift.
_POSITION: dict[int, Any] = {}
_COLUMN_METADATA = dict.fromkeys([9, 10, 11, 14], _POSITION)  # Its pages and its Bloom filter.
_COLUMN_CHUNK = {2: _POSITION, 3: _COLUMN_METADATA}
_ROW_GROUP = {1: _COLUMN_CHUNK, 5: _POSITION}
_FOOTER = {4: _ROW_GROUP}
_NO_POSITIONS: dict[int, Any] = {}


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    """Return the number that starts there, with seven bits in each byte, and where it ends."""
    value = shift = 0
    while data[at] > 127:
        value, shift, at = value | ((data[at] & 127) << shift), shift + 7, at + 1
    return value | (data[at] << shift), at + 1


def _varint(value: int) -> bytes:
    groups = bytearray()
    while value > 127:
        groups.append(value & 127 | 128)
        value >>= 7
    return bytes([*groups, value])


def _scan(data: bytes, at: int, kind: int, wanted: dict[int, Any], found: list[int]) -> int:
    """Pass over a value, add where its positions are to `found`, and return where it ends."""
    if kind in (_I64, _I32, _I16):
        if wanted is _POSITION:
            found.append(at)
        while data[at] > 127:
            at += 1
        return at + 1
    if kind == _STRUCT:
        number = 0
        while header := data[at]:
            step, kind, at = header >> 4, header & 15, at + 1
            if step:
                number += step
            else:
                doubled, at = _read_varint(data, at)
                number = doubled // 2
            if kind not in (_TRUE, _FALSE):  # These are their own values.
                at = _scan(data, at, kind, wanted.get(number, _NO_POSITIONS), found)
        return at + 1
    if kind == _BINARY:
        length, at = _read_varint(data, at)
        return at + length
    if kind in (_LIST, _SET):
        count, kind, at = data[at] >> 4, data[at] & 15, at + 1
        if count == 15:
            count, at = _read_varint(data, at)
        for _ in range(count):
            at = _scan(data, at, kind, wanted, found)
        return at
    return at + {_TRUE: 1, _FALSE: 1, _BYTE: 1, _DOUBLE: 8}[kind]


def _moved(footer: bytes, distance: int) -> bytes:
    """Return the footer of a file whose row groups lie this much further on."""
    found, parts, copied = list[int](), [], 0
    if distance:
        _scan(footer, 0, _STRUCT, _FOOTER, found)
    for at in found:
        doubled, end = _read_varint(footer, at)  # Thrift keeps the lowest bit for the sign.
        parts += [footer[copied:at], _varint(doubled and doubled + 2 * distance)]  # 0 is "none".
        copied = end
    return b"".join([*parts, footer[copied:]])


class Splicer:
    """Writes a Parquet file from others, which have no page index."""

    def __init__(self, file: Any) -> None:
        self._file, self._length = file, 0
        self._footer: Any = None
        file.write(_MAGIC)

    def append(self, source: Any) -> None:
        """Add the row groups of an open pyarrow file."""
        size = source.size()
        footer_length = int.from_bytes(source.read_at(4, size - _TAIL), "little")
        end = size - _TAIL - footer_length
        footer = _moved(source.read_at(footer_length, end), self._length)
        alone = _MAGIC + footer + len(footer).to_bytes(4, "little") + _MAGIC
        metadata = pq.read_metadata(pa.BufferReader(alone))
        if self._footer is None:
            self._footer = metadata
        else:
            self._footer.append_row_groups(metadata)
        source.seek(len(_MAGIC))
        for start in range(len(_MAGIC), end, _COPIED_BYTES):
            self._file.write(source.read_buffer(min(_COPIED_BYTES, end - start)))
        self._length += end - len(_MAGIC)

    def close(self) -> None:
        sink = pa.BufferOutputStream()
        self._footer.write_metadata_file(sink)
        self._file.write(sink.getvalue()[len(_MAGIC) :])
