"""A *part* is a file of records. Its name holds a checksum, so damage is noticed."""

import io
import secrets
import zlib
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import msgpack

from sweep.core import codec
from sweep.storage.directory import Directory

RECORD_BYTES = 36  # What a record takes besides its value, at most.
_BYTES_MARK = b"\xc6"  # In MessagePack, it is followed by a length of 32 bits and so many bytes.


class Record(NamedTuple):
    key: bytes
    seconds: float
    value: bytes  # Empty for a step that is not stored, of which only the cost is kept.


def _checksum(*chunks: bytes) -> str:
    return f"{reduce(lambda so_far, chunk: zlib.crc32(chunk, so_far), chunks, 0):08x}"


def part_sizes(directory: Directory) -> dict[str, int]:
    return {name: size for name, size in directory.sizes().items() if name.endswith(".part")}


class Written(NamedTuple):
    name: str
    ends: list[int]  # The position at which each record's value ends.


def write_part(directory: Directory, records: Sequence[Record]) -> Written:
    """Write the records as a new part."""
    packer, chunks, ends, length = msgpack.Packer(autoreset=False), list[bytes](), [], 0
    packer.pack_array_header(len(records))
    for record in records:
        if len(record.value) < codec.LARGE_BYTES:
            packer.pack(record)
        else:  # It is written from where it lies. msgpack cannot write the header of bytes alone.
            packer.pack_array_header(len(record))
            packer.pack(record.key)
            packer.pack(record.seconds)
            header = packer.bytes() + _BYTES_MARK + len(record.value).to_bytes(4)
            chunks += [header, record.value]
            length += len(header) + len(record.value)
            packer.reset()
        ends.append(length + len(packer.getbuffer()))
    chunks.append(packer.bytes())
    directory.write_checked(name := f"{secrets.token_hex(12)}-{_checksum(*chunks)}.part", *chunks)
    return Written(name, ends)


def read_part(directory: Directory, name: str) -> bytes | None:
    """Return a part's content. None if it is damaged, or another process has just merged it."""
    if not (data := directory.read(name)):
        return None
    # Before version 0.5, a part's whole name was the hash of its content, which is slower to find.
    expected = f"-{_checksum(data)}" if "-" in name else codec.digest(data).hex()
    return data if name.endswith(f"{expected}.part") else None


def records_in(data: bytes | None) -> Iterator[tuple[bytes, float, bytes, int]]:
    """Yield each record's key, seconds and value, and the position at which that value ends."""
    if data:
        unpacker = msgpack.Unpacker(io.BytesIO(data), max_buffer_size=0)
        for _ in range(unpacker.read_array_header()):
            yield (*unpacker.unpack(), unpacker.tell())
