"""Stored values: one byte of format version, then a checksummed zstd frame of msgpack that may hold arrays."""

from typing import Any

import msgpack
import numpy as np
import zstandard
from numpy.typing import NDArray

from streamarm.errors import StreamarmError
from streamarm.formats import FORMAT

_ARRAY = 1


class Unreadable(StreamarmError):
    """A stored value is damaged, or was written by a later release."""


def pack(value: Any) -> bytes:
    compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
    return bytes([FORMAT]) + compressor.compress(msgpack.packb(value, default=_pack_array))


def unpack(data: bytes) -> Any:
    if data[:1] != bytes([FORMAT]):
        raise Unreadable(f"a stored value is not in format {FORMAT}; a later streamarm may have written it")
    try:
        return msgpack.unpackb(zstandard.decompress(memoryview(data)[1:]), ext_hook=_unpack_array)
    except zstandard.ZstdError as error:
        raise Unreadable(f"a stored value is damaged: {error}") from error


def _pack_array(array: NDArray[Any]) -> Any:
    """Byte planes, lowest first. A plane that holds one value is that one byte, so narrow numbers stay small."""
    array = np.ascontiguousarray(array)
    planes = array.view(np.uint8).reshape(-1, array.itemsize).T
    bits = array.view(f"u{array.itemsize}")
    varying = (np.bitwise_or.reduce(bits) ^ np.bitwise_and.reduce(bits)).tobytes()
    stored = [(plane if varies else plane[:1]).tobytes() for plane, varies in zip(planes, varying, strict=True)]
    return msgpack.ExtType(_ARRAY, msgpack.packb([array.dtype.str, len(array), stored]))


def _unpack_array(_code: int, data: bytes) -> NDArray[Any]:
    dtype, total, stored = msgpack.unpackb(data)
    if not total:
        return np.empty(0, dtype)
    array = np.frombuffer(bytes(plane[0] for plane in stored), dtype).repeat(total)
    planes = array.view(np.uint8).reshape(total, -1).T
    for number, plane in enumerate(stored):
        if len(plane) > 1:
            planes[number] = np.frombuffer(plane, np.uint8)
    return array
