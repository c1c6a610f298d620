"""GET /v1/updates: a snapshot, then every delta, as server-sent events.

Subscribers with the same query share a small update's bytes. Of a large one they share the choice of rules, and each
encodes it as fast as it reads.
"""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Annotated, Literal, NamedTuple

import msgspec
import numpy as np
import redis
from aiohttp import web

from streamarm.arrays import Int32s
from streamarm.errors import InputError
from streamarm.log.appending import Overloaded
from streamarm.publish import updates
from streamarm.publish.version import Version
from streamarm.publish.wire import Packet, label_of, number_in
from streamarm.roles import metrics
from streamarm.roles.api.queries import Selection, shared
from streamarm.roles.api.view_cache import ViewCache
from streamarm.roles.api.views import Views
from streamarm.roles.http.responses import hang_up, write_chunks
from streamarm.rules.chosen import MOST_LISTED, Chosen
from streamarm.rules.delta import delta, matching
from streamarm.rules.overview import OVERVIEW

HEARTBEAT_SECONDS = 10
# An update is small up to so many rules, or as a stored delta up to so many bytes.
SMALL_SELECTION, SMALL_SNAPSHOT, SMALL_DELTA_BYTES = 2000, 20_000, 2 << 20
_HEADERS = {"Content-Type": "text/event-stream", "Cache-Control": "no-cache", "X-Accel-Buffering": "no"}

# Bytes that are shared, or a stream that is one subscriber's own.
Events = list[bytes] | Iterator[bytes]


class UpdatesQuery(Selection, frozen=True):
    format: Literal["rules", "parts", "news"] = "rules"


async def get_updates(
    views: Views, request: web.Request, query: UpdatesQuery
) -> Annotated[web.StreamResponse, "text/event-stream"]:
    """Follow a view."""
    try:
        subscriber = _Subscriber(views, await views.of(query.view, wait=query.wait), query, request)
        events = await subscriber.first(wait=query.wait)
    except redis.RedisError, Overloaded:
        # A browser's EventSource gives up for good at any status but 200, and comes back after a stream that ends.
        if "text/event-stream" not in request.headers.get("Accept", ""):
            raise
        return web.Response(body=b": unavailable\nretry: 1000\n\n", headers=_HEADERS)
    response = web.StreamResponse(headers=_HEADERS)
    await response.prepare(request)
    # Once the headers are out, the way to report trouble is to hang up: the client resumes from its last event.
    with metrics.SUBSCRIBERS.track_inprogress(), suppress(redis.RedisError, Overloaded, InputError):
        try:
            while events is not None:
                await (
                    write_chunks(response, events)
                    if isinstance(events, list)
                    else views.readers.stream(response, events)
                )
                events = await subscriber.next()
        except ConnectionError:
            hang_up(request)
    return response


class _Update(NamedTuple):
    kind: str
    header: updates.Fields
    lists: Mapping[str, Chosen]

    @property
    def size(self) -> int:
        return sum(map(len, self.lists.values()))

    def events(self, form: str) -> Iterator[bytes]:
        if form != "parts":
            return _events(self.kind, self.header["id"], [updates.document(self.header, self.lists)])
        parts: Iterable[bytes] = updates.streamed_parts(self.kind, self.header, self.lists)
        if self.size <= SMALL_SELECTION:
            parts = updates.parts(self.kind, self.header, {key: each.table() for key, each in self.lists.items()})
        return _events(self.kind, self.header["id"], ([part] for part in parts))


class _Subscriber:
    def __init__(self, views: Views, view: ViewCache, query: UpdatesQuery, request: web.Request) -> None:
        self._views, self._view, self._query = views, view, msgspec.structs.replace(query, wait=False)
        self._is_filtered = query.is_filtering or query.show != "strong"
        self._id = request.headers.get("Last-Event-ID", "")
        self._last: Chosen | None = None

    async def first(self, *, wait: bool) -> Events | None:
        """Made before the headers go out, so that a bad query gets its error."""
        await self._view.latest(wait=wait)
        return await (self._selected() if self._is_filtered else self._whole())

    async def next(self) -> Events | None:
        """None at the end. A member of a split view that has left may come back, so it is waited for."""
        view, since = self._view, time.monotonic()
        while not view.is_closing:
            advanced, progress = view.advanced, await view.progress()
            if not (progress.version or progress.is_defined or await view.reader.exists()):
                break
            if progress.version and self._id != progress.version_id:
                return await (self._selected() if self._is_filtered else self._whole())
            if time.monotonic() - since >= HEARTBEAT_SECONDS:
                miner = "up" if progress.has_miner else "down"
                return [f": version={progress.version} lag={progress.lag} miner={miner}\n\n".encode()]
            await advanced.wait()
        return None

    async def _whole(self) -> Events:
        """The stream's delta from our version, or else a snapshot."""
        documents, readers, query, old_id = self._views.documents, self._views.readers, self._query, self._id

        async def stored_parts() -> list[bytes]:
            packet = (
                None if (number := number_in(old_id)) is None else await self._view.reader.updates.delta(number + 1)
            )
            return list(packet.parts) if packet and packet.follows(old_id) else []

        if parts := await documents.get((query.view, old_id), stored_parts):
            packet = Packet(label_of(parts[-1]), parts)
            self._id = packet.label.id
            if query.format == "parts":
                return list(_events("delta", self._id, ([part] for part in parts)))
            if query.format == "rules" and sum(map(len, parts)) > SMALL_DELTA_BYTES:
                return _delta_events(packet, only_news=False)
            events = _delta_events(packet, only_news=query.format == "news")
            return await documents.get((query, old_id), lambda: readers.run(lambda: list(events)))
        version = await self._view.latest()
        if not self._moves_to(version):
            return []

        def snapshot() -> _Update:
            rules = version.result.rules[:0] if query.format == "news" else version.result.rules
            return _Update("snapshot", version.header, {"rules": Chosen(rules)})

        update = await readers.run(lambda: shared(version, ("snapshot", query.format == "news"), snapshot))
        if update.size > SMALL_SNAPSHOT:
            return await readers.run(lambda: update.events(query.format))
        return await documents.get(
            (query, None, version.id), lambda: readers.run(lambda: list(update.events(query.format)))
        )

    async def _selected(self) -> Events:
        """A rule can enter a selection with no new count, so each selection is compared with the last one sent."""
        query, last, old_id, version = self._query, self._last, self._id, await self._view.latest()
        if last is not None and not self._moves_to(version):
            return []

        def select() -> tuple[Chosen, _Update, list[bytes] | None]:
            _, chosen = query.chosen_in(version, self._views)
            header = {**version.header, "baskets": chosen.empty.sets.baskets}
            update = _Update("snapshot", header, {"rules": chosen})
            if last is not None:
                old = {"id": old_id, "baskets": last.empty.sets.baskets}
                update = _Update(
                    "delta", updates.delta_header(old, header), _compared(last, chosen, version, old_id, query)
                )
            return chosen, update, list(update.events(query.format)) if update.size <= SMALL_SELECTION else None

        def events() -> Events:
            self._last, update, encoded = shared(version, (query, None if last is None else old_id), select)
            return [] if version.id == old_id else encoded or update.events(query.format)

        self._id = version.id
        return await self._views.readers.run(events)

    def _moves_to(self, version: Version) -> bool:
        """The process may have heard of a version that it then did not get, and has to look again."""
        if version.id == self._id:
            self._view.wake()
            return False
        self._id = version.id
        return True


def _compared(old: Chosen, new: Chosen, version: Version, old_id: str, query: Selection) -> dict[str, Chosen]:
    """The two versions' whole tables are matched once, for all selections of them."""
    tables = old.table(), new.table()

    def matched() -> list[Int32s]:
        return [rows.astype(np.int32) for rows in matching(*(table.whole for table in tables))]

    places = []
    for table, rows in zip(tables, shared(version, ("matching", old_id, query.show), matched), strict=True):
        place_of = np.full(len(table.whole), -1, np.int32)
        place_of[table.which] = np.arange(len(table))
        places.append(place_of[rows])
    in_both, sort = (places[0] >= 0) & (places[1] >= 0), query.sort_for(query.show)
    sort = "evidence" if sort == OVERVIEW else sort
    lists = delta(*tables, (places[0][in_both], places[1][in_both]))._asdict()
    return {key: Chosen(rules, rules.order(sort) if len(rules) > MOST_LISTED else None) for key, rules in lists.items()}


def _delta_events(packet: Packet, *, only_news: bool) -> Iterator[bytes]:
    yield from _events("delta", packet.label.id, [updates.delta_document(packet, only_news=only_news)])


def _events(kind: str, version_id: str, documents: Iterable[Iterable[bytes]]) -> Iterator[bytes]:
    """Only the last carries the id, so that nobody resumes from half an update."""
    for number, pieces in enumerate(documents):
        yield b"\n\n" * bool(number) + f"event: {kind}\ndata: ".encode()
        yield from pieces
    yield f"\nid: {version_id}\n\n".encode()
