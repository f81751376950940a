"""A *part* is a file of records. It is named by the hash of its content, so damage is noticed."""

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
    """Write the records as a new part, and return its name and its content."""
    data = codec.encode(records)
    directory.write_checked(name := _name(data), data)
    return name, data


def read_part(directory: Directory, name: str) -> bytes | None:
    """Return a part's content. None if it is damaged, or another process has just merged it."""
    data = directory.read(name)
    return data if data and _name(data) == name else None


def records_in(data: bytes | None) -> Iterator[tuple[bytes, float, bytes, int]]:
    """Yield each record's key, seconds and value, and the position at which that value ends."""
    if data:
        unpacker = msgpack.Unpacker(io.BytesIO(data), max_buffer_size=0)
        for _ in range(unpacker.read_array_header()):
            yield (*unpacker.unpack(), unpacker.tell())
