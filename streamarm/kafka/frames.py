"""Records that name their schema in a Schema Registry, before the value or in a header."""

from typing import Any

_HEADER = "__value_schema_id"
_NUMBERED_BYTES, _GUID_BYTES = 5, 17


def framed(record: Any) -> bytes | None:
    """The frame and the value, if the record has a frame. No JSON and no msgpack message starts with a zero."""
    if record.headers and (frame := dict(record.headers).get(_HEADER)):
        return bytes(frame + record.value)
    value: bytes = record.value
    return value if value[:1] == b"\0" and len(value) >= _NUMBERED_BYTES and any(value[1:_NUMBERED_BYTES]) else None


def schema_id(data: bytes) -> bytes:
    """The start of a frame: a zero and a number, or a one and a GUID."""
    return data[: _GUID_BYTES if data[0] else _NUMBERED_BYTES]
