"""GET /v1/export, POST /v1/erase and GET /v1/backup."""

import asyncio
import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal, TypedDict

import msgspec
import numpy as np
import redis
from aiohttp import web

from streamarm.arrays import Int64s
from streamarm.errors import InputError, StreamarmError
from streamarm.events.block import Block
from streamarm.events.exporting import events_of
from streamarm.log import dead_letters
from streamarm.log.backups import backup_of
from streamarm.log.ids import OUTCOME_NAMES, Outcome
from streamarm.log.interface import LogChanged
from streamarm.log.redis_log import RedisLog
from streamarm.log.selection import Selector
from streamarm.publish.outcomes import chunks_of, outcomes_in
from streamarm.roles.api.views import Views
from streamarm.roles.http.responses import hang_up, write_chunks
from streamarm.roles.http.routes import Nothing
from streamarm.rules.query import Natural, Texts
from streamarm.store.keys import Keys
from streamarm.times import NO_TIME
from streamarm.views.spec import DEFAULT_VIEW

EVENTS_AT_ONCE = 20_000

log = logging.getLogger(__name__)

if TYPE_CHECKING:
    _OutcomeName = str
else:
    _OutcomeName = Literal[OUTCOME_NAMES]


class EventsQuery(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename={"start": "from"}):
    where: Texts = ()
    id: tuple[str, ...] = ()
    start: str | None = None
    until: str | None = None
    outcome: tuple[_OutcomeName, ...] = ()
    view: str = DEFAULT_VIEW

    def selector(self) -> Selector:
        return Selector(self.where, self.id, self.start, self.until, self.outcome)


class ErasureQuery(EventsQuery, frozen=True):
    dry_run: bool = False
    before: Natural | None = None


class Erasure(TypedDict):
    """`position` is the end of the log that was searched. `erasing` is true until nothing of it is stored any more."""

    events: int
    dead_letters: int
    scheduled: int
    position: int
    erasing: bool


class LogAccess:
    """Its work is long and is not the event loop's, so it has a client of its own and runs in threads."""

    def __init__(self, client: redis.Redis, keys: Keys, views: Views) -> None:
        self._client, self._keys, self._views = client, keys, views

    async def export(
        self, request: web.Request, query: EventsQuery
    ) -> Annotated[web.StreamResponse, "application/x-ndjson"]:
        """Export events."""
        selector = query.selector()
        event_log, end = await self._opened(query)

        def lines() -> Iterator[bytes]:
            for _, block, events in _selected(event_log, end, selector, query.view):
                # Sent again without a time, a basket would count from then.
                timed = replace(block, times_us=np.where(block.times_us == NO_TIME, block.arrivals_us, block.times_us))
                for first in range(0, len(events), EVENTS_AT_ONCE):
                    yield msgspec.json.Encoder().encode_lines(
                        events_of(timed.take(events[first : first + EVENTS_AT_ONCE]))
                    )

        with self._views.readers.admitted():
            return await _streamed(request, lines(), "application/x-ndjson")

    async def backup(
        self, request: web.Request, query: Nothing
    ) -> Annotated[web.StreamResponse, "application/octet-stream"]:
        """Copy the log."""
        event_log, _ = await self._opened(EventsQuery())
        with self._views.readers.admitted():
            return await _streamed(request, backup_of(event_log), "application/octet-stream")

    async def erase(self, _request: web.Request, query: ErasureQuery) -> Erasure:
        """Take events out, as if they had never been sent."""
        if (selector := query.selector()).is_empty:
            raise InputError("say what to erase, with where, id, from, until or outcome")
        event_log, end = await self._opened(query)
        end = end if query.before is None else min(query.before, end)

        def work() -> Erasure:
            found = [first + events for first, _, events in _selected(event_log, end, selector, query.view)]
            positions = np.concatenate(found or [np.arange(0)])
            letters, scheduled = self._outside_the_log(selector, deletes=not query.dry_run)
            if not query.dry_run and (len(positions) or letters or scheduled):
                event_log.erase(positions)
                # A miner may have written a letter about one of them meanwhile.
                self._outside_the_log(selector, deletes=True)
                log.info(
                    "erasing %d events, %d dead letters and %d scheduled events", len(positions), letters, scheduled
                )
            erasing = bool(self._client.hexists(self._keys.log, "erasing"))
            return Erasure(
                events=len(positions), dead_letters=letters, scheduled=scheduled, position=end, erasing=erasing
            )

        with self._views.readers.admitted():
            return await asyncio.to_thread(work)

    async def _opened(self, query: EventsQuery) -> tuple[RedisLog, int]:
        """The log and an end that covers every acknowledged event, and up to which the outcomes are known."""
        await self._views.inbox.logged()
        event_log = await asyncio.to_thread(RedisLog, self._client, self._keys)
        end = await asyncio.to_thread(event_log.end)
        if query.outcome:
            if "/" in query.view:
                raise InputError("outcomes are those of a whole view; choose a member's events with where")
            await (await self._views.of(query.view)).reach(wait=True)
        return event_log, end

    def _outside_the_log(self, selector: Selector, *, deletes: bool) -> tuple[int, int]:
        """The chosen dead letters, and the chosen events that wait for their time."""
        letters = [
            letter_id
            for entries in dead_letters.pages(self._client, self._keys, 200)
            for letter_id, letter in entries
            if selector.holds(
                letter[b"data"],
                int(letter_id.split(b"-")[0]) * 1000,
                Outcome.CONFLICT if letter[b"source"] == b"miner" else None,
            )
        ]
        scheduled = [event for event, _ in self._client.zscan_iter(self._keys.scheduled) if selector.holds(event, 0)]
        if deletes and letters:
            self._client.xdel(self._keys.dead_letters, *letters)
        if deletes and scheduled:
            self._client.zrem(self._keys.scheduled, *scheduled)
        return len(letters), len(scheduled)


def _selected(event_log: RedisLog, end: int, selector: Selector, view: str) -> Iterator[tuple[int, Block, Int64s]]:
    """Each block's position, the block, and which of its events are chosen."""
    event_log.hold()
    first = int(event_log.field("start"))
    for block in event_log.blocks(first, end):
        event_log.hold()
        stop, outcomes = first + len(block), None
        if selector.outcomes:
            outcomes = outcomes_in(
                event_log.client.hmget(event_log.keys.outcomes(view), chunks_of(first, stop)), first, stop
            )
        yield first, block, np.flatnonzero(selector.chosen(block, outcomes))
        first = stop


async def _streamed(request: web.Request, pieces: Iterator[bytes], media_type: str) -> web.StreamResponse:
    """After the first piece, the only way to report a failure is to hang up before the answer is whole."""
    piece, response = (
        await asyncio.to_thread(next, pieces, None),
        web.StreamResponse(headers={"Content-Type": media_type}),
    )
    await response.prepare(request)
    try:
        while piece is not None:
            await write_chunks(response, [piece])
            piece = await asyncio.to_thread(next, pieces, None)
    except (redis.RedisError, LogChanged, StreamarmError, ConnectionError) as error:
        log.warning("%s was cut short: %s", request.path, error)
        hang_up(request)
    return response
