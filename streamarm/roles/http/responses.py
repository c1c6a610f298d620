"""JSON answers, small and large."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from aiohttp import web

_SLICE_BYTES = 256 << 10


def json_response(value: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> web.Response:
    return web.Response(
        body=msgspec.json.encode(value), status=status, headers=headers, content_type="application/json"
    )


async def write_chunks(response: web.StreamResponse, chunks: Iterable[bytes]) -> None:
    """Write in slices, so that a slow reader holds a reference to the document rather than a copy of it."""
    small = bytearray()
    for chunk in chunks:
        for start in range(0, len(chunk), _SLICE_BYTES):
            small += memoryview(chunk)[start : start + _SLICE_BYTES]
            if len(small) >= _SLICE_BYTES:
                await response.write(small)
                small = bytearray()
    await response.write(small)
