"""Reading a request's body, and writing answers, small and large."""

import asyncio
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from aiohttp import web

from streamarm.events.limits import MAX_BODY_BYTES

_SLICE_BYTES = 256 << 10
STALLED_SECONDS = 120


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
                await _write(response, small)
                small = bytearray()
    await _write(response, small)


async def _write(response: web.StreamResponse, data: bytearray) -> None:
    """A reader that has stalled would keep its version in memory for ever."""
    try:
        async with asyncio.timeout(STALLED_SECONDS):
            await response.write(data)
    except TimeoutError:
        raise ConnectionResetError("the reader has stalled") from None


def hang_up(request: web.Request) -> None:
    """Once the headers are out, this is the only way to say that an answer is not whole."""
    if request.transport:
        request.transport.abort()


async def body_of(request: web.Request) -> bytes | None:
    """None if it is too large. `request.read` would inflate many times the limit before it looks."""
    body = bytearray()
    while max(request.content_length or 0, len(body)) <= MAX_BODY_BYTES:
        if not (piece := await request.content.readany()):
            return bytes(body)
        body += piece
    return None
