"""GET /v1/updates: a snapshot, then every delta, as server-sent events."""

import time
from contextlib import suppress

import redis
from aiohttp import web

from streamarm.services import metrics
from streamarm.services.follower import Follower
from streamarm.services.http.queries import Followers, Read, parse
from streamarm.services.http.responses import write_chunks
from streamarm.store.appending import Overloaded

HEARTBEAT_SECONDS = 10
_HEADERS = {"Content-Type": "text/event-stream", "Cache-Control": "no-cache", "X-Accel-Buffering": "no"}


async def get_updates(followers: Followers, request: web.Request) -> web.StreamResponse:
    query, follower = parse(followers, request, Read)
    await follower.latest(wait=query.wait)
    response = web.StreamResponse(headers=_HEADERS)
    await response.prepare(request)
    # Once the headers are out, the way to report trouble is to hang up: the client resumes from its last event.
    with metrics.SUBSCRIBERS.track_inprogress(), suppress(redis.RedisError, Overloaded):
        await _follow(follower, response, request.headers.get("Last-Event-ID", ""))
    return response


async def _follow(follower: Follower, response: web.StreamResponse, last_event_id: str) -> None:
    source, _, digits = last_event_id.rpartition(":")
    number = int(digits) if digits.isdecimal() and len(digits) < 19 else -1
    spoke = time.monotonic()
    while not follower.is_closing:
        advanced, progress = follower.advanced, await follower.reader.progress()
        is_same_log = source == f"{progress.log_id}:{follower.reader.name}"
        if is_same_log and number == progress.version:
            if time.monotonic() - spoke >= HEARTBEAT_SECONDS:
                miner = "up" if progress.has_miner else "down"
                await response.write(f": version={number} lag={progress.lag} miner={miner}\n\n".encode())
                spoke = time.monotonic()
            await advanced.wait()
            continue
        if is_same_log and number >= 0 and (document := await follower.delta(progress.log_id, number + 1)):
            kind, number = "delta", number + 1
        else:
            version, _ = await follower.latest()
            kind, source, number = "snapshot", f"{version.log_id}:{version.view}", version.number
            document = await follower.snapshot(version)
        await write_chunks(response, [f"event: {kind}\nid: {source}:{number}\ndata: ".encode(), *document, b"\n\n"])
        spoke = time.monotonic()
