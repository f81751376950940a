"""A *part* is a file of records. It is named by the hash of its content, so damage is noticed."""

import io
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgpack

from sweep.core import codec
from sweep.storage.directory import Directory

RECORD_BYTES = 36  # What a record takes besides its value, at most.


class Record(NamedTuple):
    key: bytes
    seconds: float
    value: bytes  # Empty for a step that is not stored, of which only the cost is kept.


def _name(data: bytes | memoryview) -> str:
    return f"{codec.digest(data).hex()}.part"


def part_sizes(directory: Directory) -> dict[str, int]:
    return {name: size for name, size in directory.sizes().items() if name.endswith(".part")}


class Written(NamedTuple):
    name: str
    ends: list[int]  # The position at which each record's value ends.


def write_part(directory: Directory, records: Sequence[Record]) -> Written:
    """Write the records as a new part."""
    # With room for all from the start, each value is copied only once.
    size = sum(len(record.value) + RECORD_BYTES for record in records)
    packer, ends = msgpack.Packer(autoreset=False, buf_size=size + RECORD_BYTES), []
    packer.pack_array_header(len(records))
    for record in records:
        packer.pack(record)
        ends.append(len(packer.getbuffer()))
    with packer.getbuffer() as data:
        directory.write_checked(name := _name(data), data)
    return Written(name, ends)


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
