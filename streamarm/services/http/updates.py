"""GET /v1/updates: a snapshot, then every delta, as server-sent events."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from typing import Literal

import msgspec
import redis
from aiohttp import web

from streamarm.formats import updates
from streamarm.formats.parts import number_in
from streamarm.formats.versions import Version
from streamarm.rules.delta import delta
from streamarm.rules.ruleset import Rules
from streamarm.services import metrics
from streamarm.services.follower import Follower
from streamarm.services.followers import Followers
from streamarm.services.http.parameters import parse
from streamarm.services.http.queries import Selection, latest
from streamarm.services.http.responses import write_chunks
from streamarm.store.appending import Overloaded

HEARTBEAT_SECONDS = 10
_HEADERS = {"Content-Type": "text/event-stream", "Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
_ID = b"\nid: "


class UpdatesQuery(Selection, frozen=True):
    format: Literal["rules", "parts", "news"] = "rules"


async def get_updates(followers: Followers, request: web.Request) -> web.StreamResponse:
    query = parse(request, UpdatesQuery)
    query.matches_in(await latest(followers, query), followers)
    subscriber = _Subscriber(followers, await followers.of(query.view), query, request.headers.get("Last-Event-ID", ""))
    response = web.StreamResponse(headers=_HEADERS)
    await response.prepare(request)
    # Once the headers are out, the way to report trouble is to hang up: the client resumes from its last event.
    with metrics.SUBSCRIBERS.track_inprogress(), suppress(redis.RedisError, Overloaded, ConnectionError):
        async for chunks in subscriber.events():
            await write_chunks(response, chunks)
    return response


class _Subscriber:
    def __init__(self, followers: Followers, follower: Follower, query: UpdatesQuery, last_id: str) -> None:
        self._followers, self._follower, self._query = followers, follower, msgspec.structs.replace(query, wait=False)
        self._is_filtered = query.is_filtering or query.show != "strong"
        self._id = last_id
        self._last: tuple[Version, Rules] | None = None

    async def events(self) -> AsyncIterator[list[bytes]]:
        follower, spoke = self._follower, time.monotonic()
        while not follower.is_closing:
            advanced, progress = follower.advanced, await follower.progress()
            if self._id != progress.version_id:
                yield await (self._selected() if self._is_filtered else self._next())
            elif time.monotonic() - spoke >= HEARTBEAT_SECONDS:
                miner = "up" if progress.has_miner else "down"
                yield [f": version={progress.version} lag={progress.lag} miner={miner}\n\n".encode()]
            else:
                await advanced.wait()
                continue
            spoke = time.monotonic()

    async def _next(self) -> list[bytes]:
        """The stream's delta from our version, or else a snapshot."""
        documents, old_id, number = self._followers.documents, self._id, number_in(self._id)

        async def stored_delta() -> list[bytes]:
            packet = None if number is None else await self._follower.reader.updates.delta(number + 1)
            if not (packet and packet.follows(old_id)):
                return []
            if self._query.format == "parts":
                return _events("delta", packet.label.id, [[part] for part in packet.parts])
            document = await asyncio.to_thread(updates.delta_document, packet, only_news=self._query.format == "news")
            return _events("delta", packet.label.id, [document])

        if not (chunks := await documents.get((self._query, old_id), stored_delta)):
            version = await self._follower.latest()
            if version.id == old_id:
                self._follower.wake()
                return []
            lists = {"rules": version.result.rules[:0] if self._query.format == "news" else version.result.rules}
            chunks = await documents.get(
                (self._query, None, version.id),
                lambda: asyncio.to_thread(self._encoded, "snapshot", version.header, lists),
            )
        self._id = chunks[-2].decode()
        return chunks

    async def _selected(self) -> list[bytes]:
        """A rule can enter a selection with no new count, so each selection is compared with the last one sent."""
        query, last, version = self._query, self._last, await self._follower.latest()
        if version.id == self._id:
            self._follower.wake()
            return []

        def select() -> tuple[Rules, list[bytes]]:
            rules = query.page(query.matches_in(version, self._followers), query.show)
            header = version.header | {"baskets": rules.sets.baskets}
            if last is None:
                return rules, self._encoded("snapshot", header, {"rules": rules})
            header = dict(updates.delta_header(last[0].header | {"baskets": last[1].sets.baskets}, header))
            return rules, self._encoded("delta", header, delta(last[1], rules)._asdict())

        rules, chunks = await asyncio.to_thread(select)
        self._id, self._last = version.id, (version, rules)
        return chunks

    def _encoded(self, kind: str, header: updates.Header, lists: Mapping[str, Rules]) -> list[bytes]:
        if self._query.format == "parts":
            return _events(kind, header["id"], [[part] for part in updates.parts(kind, header, lists)])
        return _events(kind, header["id"], [updates.document(header, lists)])


def _events(kind: str, version_id: str, documents: list[list[bytes]]) -> list[bytes]:
    """Only the last carries the id, so that nobody resumes from half an update."""
    start = f"event: {kind}\ndata: ".encode()
    chunks = [chunk for document in documents for chunk in (start, *document, b"\n\n")]
    return [*chunks[:-1], _ID, version_id.encode(), b"\n\n"]
