"""Stored values: one byte of format version, then a checksummed zstd frame of msgpack that may hold arrays.

Each value is a struct, which is its schema. A schema may gain a field that has a default. Any other change needs a step
in `migrations`.
"""

from compression import zstd
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamarm.errors import StreamarmError

STORE_FORMAT = 2
_ARRAY = 1
_ZSTD: dict[int, int] = {zstd.CompressionParameter.compression_level: 1, zstd.CompressionParameter.checksum_flag: 1}


class Unreadable(StreamarmError):
    """A stored value is damaged, or was written by a later release."""


def pack(value: msgspec.Struct) -> bytes:
    return bytes([STORE_FORMAT]) + zstd.compress(msgspec.msgpack.encode(value, enc_hook=_pack_array), options=_ZSTD)


def unpack[Stored: msgspec.Struct](data: bytes, schema: type[Stored]) -> Stored:
    if not 1 <= int.from_bytes(data[:1]) <= STORE_FORMAT:
        raise Unreadable("a stored value is in an unknown format; a later streamarm may have written it")
    try:
        return msgspec.msgpack.decode(zstd.decompress(memoryview(data)[1:]), type=schema, ext_hook=_unpack_array)
    except (zstd.ZstdError, msgspec.DecodeError) as error:
        raise Unreadable(f"a stored value is damaged: {error}") from error


def _pack_array(array: NDArray[Any]) -> Any:
    """Byte planes, lowest first. A plane that holds one value is that one byte, so narrow numbers stay small."""
    array = np.ascontiguousarray(array)
    planes = array.view(np.uint8).reshape(-1, array.itemsize).T
    bits = array.view(f"u{array.itemsize}")
    varying = (np.bitwise_or.reduce(bits) ^ np.bitwise_and.reduce(bits)).tobytes()
    stored = [(plane if varies else plane[:1]).tobytes() for plane, varies in zip(planes, varying, strict=True)]
    return msgspec.msgpack.Ext(_ARRAY, msgspec.msgpack.encode([array.dtype.str, len(array), stored]))


def _unpack_array(_code: int, data: memoryview) -> NDArray[Any]:
    dtype, total, stored = msgspec.msgpack.decode(data)
    if not total:
        return np.empty(0, dtype)
    array = np.frombuffer(bytes(plane[0] for plane in stored), dtype).repeat(total)
    planes = array.view(np.uint8).reshape(total, -1).T
    for number, plane in enumerate(stored):
        if len(plane) > 1:
            planes[number] = np.frombuffer(plane, np.uint8)
    return array
