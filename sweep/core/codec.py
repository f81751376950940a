"""Step results as bytes: MessagePack with NumPy arrays. Unlike a pickle, it runs no code."""

import hashlib
import pickle
from typing import Any, NamedTuple

import msgpack
import numpy as np

_ARRAY = 1
# MessagePack never uses this byte. It is followed by the full size, and by a Zstandard frame.
_COMPRESSED, _HEADER = b"\xc1", 9
_WORTH_COMPRESSING = 512
LARGE_BYTES = 2**16  # A result of this size is worth passing on without a copy.


def _encode_numpy(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        fields = (value.dtype.str, value.shape, value.tobytes())
        return msgpack.ExtType(_ARRAY, msgpack.packb(fields))
    raise TypeError(
        f"cannot store a {type(value).__name__}: use numbers, text, lists, dicts and NumPy arrays"
    )


def _decode_array(code: int, data: bytes) -> object:
    dtype, shape, buffer = msgpack.unpackb(data)
    return np.frombuffer(buffer, dtype).reshape(shape)


def encode(value: object) -> bytes:
    """Return the bytes of a value made of numbers, text, lists, dicts and NumPy arrays."""
    return msgpack.packb(value, default=_encode_numpy)


def compressed(value: object) -> bytes:
    """Return the encoded value, compressed if that saves a tenth. Hash `encode`'s bytes instead."""
    if len(data := encode(value)) < _WORTH_COMPRESSING:
        return data
    import pyarrow as pa  # The process that serves graphs should not wait for it.

    header = _COMPRESSED + len(data).to_bytes(_HEADER - 1, "little")
    packed: bytes = header + pa.compress(data, "zstd", asbytes=True)
    return packed if len(packed) < 0.9 * len(data) else data


def full_size(data: bytes) -> int:
    """Return the number of bytes of an encoded value, as it is before any compression."""
    return int.from_bytes(data[1:_HEADER], "little") if data[:1] == _COMPRESSED else len(data)


def decode(data: bytes) -> Any:
    """Return the value that was encoded. Tuples come back as lists, and arrays are read-only."""
    if data[:1] == _COMPRESSED:
        import pyarrow as pa

        data = pa.decompress(memoryview(data)[_HEADER:], full_size(data), "zstd", asbytes=True)
    return msgpack.unpackb(data, ext_hook=_decode_array, strict_map_key=False)


class Uncopied(NamedTuple):
    """Bytes that Ray takes from where they lie, without a copy in the pickle. They arrive plain."""

    data: bytes

    def __reduce__(self) -> tuple[Any, ...]:
        return bytes, (pickle.PickleBuffer(self.data),)


def digest(data: bytes | memoryview) -> bytes:
    """Return a hash of 16 bytes, which names the data."""
    return hashlib.sha256(data).digest()[:16]
