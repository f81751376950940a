"""Step results as bytes: MessagePack with NumPy arrays. Unlike a pickle, it runs no code."""

import hashlib
from typing import Any

import msgpack
import numpy as np

_ARRAY = 1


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


def decode(data: bytes) -> Any:
    """Return the value that was encoded. Tuples come back as lists, and arrays are read-only."""
    return msgpack.unpackb(data, ext_hook=_decode_array, strict_map_key=False)


def digest(data: bytes | memoryview) -> bytes:
    """Return a hash of 16 bytes, which names the data."""
    return hashlib.sha256(data).digest()[:16]
