"""GET /v1/updates: a snapshot, then every delta, as server-sent events."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from typing import Annotated, Literal

import msgspec
import redis
from aiohttp import web

from streamarm.log.appending import Overloaded
from streamarm.publish import updates
from streamarm.publish.version import Version
from streamarm.publish.wire import number_in
from streamarm.roles import metrics
from streamarm.roles.api.queries import Selection, latest
from streamarm.roles.api.view_cache import NoSuchView, ViewCache
from streamarm.roles.api.views import Views
from streamarm.roles.http.responses import write_chunks
from streamarm.rules.delta import delta
from streamarm.rules.ruleset import Rules

HEARTBEAT_SECONDS = 10
_HEADERS = {"Content-Type": "text/event-stream", "Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
_ID = b"\nid: "


class UpdatesQuery(Selection, frozen=True):
    format: Literal["rules", "parts", "news"] = "rules"


async def get_updates(
    views: Views, request: web.Request, query: UpdatesQuery
) -> Annotated[web.StreamResponse, "text/event-stream"]:
    """Follow a view."""
    query.matches_in(await latest(views, query), views)
    subscriber = _Subscriber(views, await views.of(query.view), query, request.headers.get("Last-Event-ID", ""))
    response = web.StreamResponse(headers=_HEADERS)
    await response.prepare(request)
    # Once the headers are out, the way to report trouble is to hang up: the client resumes from its last event.
    with metrics.SUBSCRIBERS.track_inprogress(), suppress(redis.RedisError, Overloaded, NoSuchView, ConnectionError):
        async for chunks in subscriber.events():
            await write_chunks(response, chunks)
    return response


class _Subscriber:
    def __init__(self, views: Views, cache: ViewCache, query: UpdatesQuery, last_id: str) -> None:
        self._views, self._cache, self._query = views, cache, msgspec.structs.replace(query, wait=False)
        self._is_filtered = query.is_filtering or query.show != "strong"
        self._id = last_id
        self._last: tuple[Version, Rules] | None = None

    async def events(self) -> AsyncIterator[list[bytes]]:
        cache, spoke = self._cache, time.monotonic()
        while not cache.is_closing:
            advanced, progress = cache.advanced, await cache.progress()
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
        documents, old_id, number = self._views.documents, self._id, number_in(self._id)

        async def stored_delta() -> list[bytes]:
            packet = None if number is None else await self._cache.reader.updates.delta(number + 1)
            if not (packet and packet.follows(old_id)):
                return []
            if self._query.format == "parts":
                return _events("delta", packet.label.id, [[part] for part in packet.parts])
            document = await asyncio.to_thread(updates.delta_document, packet, only_news=self._query.format == "news")
            return _events("delta", packet.label.id, [document])

        if not (chunks := await documents.get((self._query, old_id), stored_delta)):
            version = await self._cache.latest()
            if version.id == old_id:
                self._cache.wake()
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
        query, last, version = self._query, self._last, await self._cache.latest()
        if version.id == self._id:
            self._cache.wake()
            return []

        def select() -> tuple[Rules, list[bytes]]:
            rules = query.page(query.matches_in(version, self._views), query.show)
            header = {**version.header, "baskets": rules.sets.baskets}
            if last is None:
                return rules, self._encoded("snapshot", header, {"rules": rules})
            header = dict(updates.delta_header({"id": last[0].id, "baskets": last[1].sets.baskets}, header))
            return rules, self._encoded("delta", header, delta(last[1], rules)._asdict())

        rules, chunks = await asyncio.to_thread(select)
        self._id, self._last = version.id, (version, rules)
        return chunks

    def _encoded(self, kind: str, header: updates.Fields, lists: Mapping[str, Rules]) -> list[bytes]:
        if self._query.format == "parts":
            return _events(kind, header["id"], [[part] for part in updates.parts(kind, header, lists)])
        return _events(kind, header["id"], [updates.document(header, lists)])


def _events(kind: str, version_id: str, documents: list[list[bytes]]) -> list[bytes]:
    """Only the last carries the id, so that nobody resumes from half an update."""
    start = f"event: {kind}\ndata: ".encode()
    chunks = [chunk for document in documents for chunk in (start, *document, b"\n\n")]
    return [*chunks[:-1], _ID, version_id.encode(), b"\n\n"]
