"""A *part* is a file of records, named by its own hash. So a damaged one is noticed."""

import io
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgpack

from sweep.core import codec
from sweep.storage.directory import Directory


class Record(NamedTuple):
    key: bytes
    seconds: float
    value: bytes  # Empty for a step that is not stored, of which only the cost is kept.


def _name(data: bytes) -> str:
    return f"{codec.digest(data).hex()}.part"


def part_sizes(directory: Directory) -> dict[str, int]:
    return {name: size for name, size in directory.sizes().items() if name.endswith(".part")}


def write_part(directory: Directory, records: Sequence[Record]) -> tuple[str, bytes]:
    data = codec.encode(records)
    directory.write_checked(name := _name(data), data)
    return name, data


def read_part(directory: Directory, name: str) -> bytes | None:
    """None if it is damaged, or if a run in another process has just merged it."""
    data = directory.read(name)
    return data if data and _name(data) == name else None


def records_in(data: bytes | None) -> Iterator[tuple[bytes, float, bytes, int]]:
    """Each record, and then where its value ends."""
    if data:
        unpacker = msgpack.Unpacker(io.BytesIO(data), max_buffer_size=0)
        for _ in range(unpacker.read_array_header()):
            yield (*unpacker.unpack(), unpacker.tell())
