"""POST /v1/reread. It moves a topic's cursors, and the workers that have the partitions follow."""

import logging
from typing import TypedDict

import msgspec
import redis.asyncio
from aiohttp import web
from msgspec.structs import replace

from streamarm.errors import InputError
from streamarm.log.appending import LogWriter, Overloaded
from streamarm.log.offsets import Cursor, Move, Offsets, Pace
from streamarm.log.selection import moment_us
from streamarm.roles.settings import Settings
from streamarm.rules.query import Natural
from streamarm.store.keys import Keys
from streamarm.times import NO_TIME, now_us
lazy from streamarm.kafka.lookups import Extent, extents

ATTEMPTS = 50

log = logging.getLogger(__name__)


class RereadQuery(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename={"start": "from"}):
    topic: str
    partition: Natural | None = None
    offset: Natural | None = None
    start: str | None = None
    all: bool = False
    dry_run: bool = False


class RereadPartition(TypedDict):
    """Counts of offsets: those to be read `again`, those `logged` before, and those never read but `passed_over`."""

    partition: int
    again: int
    logged: int
    passed_over: int


class Reread(TypedDict):
    partitions: list[RereadPartition]


class Rereading:
    def __init__(self, client: redis.asyncio.Redis, settings: Settings) -> None:
        self._client, self._settings = client, settings

    async def reread(self, _request: web.Request, query: RereadQuery) -> Reread:
        """Read a Kafka topic again."""
        cluster, topics = self._settings.kafka, self._settings.topics
        if not cluster or query.topic not in topics:
            raise InputError(f"this daemon does not read {query.topic}; its topics are: {', '.join(topics) or 'none'}")
        if query.offset is not None and query.start is not None:
            raise InputError("give an offset or a time, not both")

        found = dict(enumerate(await extents(cluster, query.topic, max(moment_us("from", query.start, 0), 0) // 1000)))
        if query.partition is not None:
            if query.partition not in found:
                raise InputError(f"the partitions of {query.topic} are 0 to {len(found) - 1}")
            found = {query.partition: found[query.partition]}
        if (query.offset or 0) > (end := max(extent.end for extent in found.values())):
            raise InputError(f"the offset can be at most {end}, where {query.topic} ends")
        return {"partitions": [await self._move(query, number, extent) for number, extent in found.items()]}

    async def _move(self, query: RereadQuery, number: int, extent: Extent) -> RereadPartition:
        name, keys = f"{query.topic}:{number}", Keys(self._settings.prefix)
        offsets, writer = Offsets(self._client, keys), LogWriter(self._client, keys)
        start = extent.since if query.start else max(query.offset or 0, extent.first)
        # The partition's worker moves the cursor too.
        for _ in range(ATTEMPTS):
            (expected,), unlogged = await offsets.of([name]), await offsets.unlogged(name)
            cursor = expected or Cursor(extent.first)
            waiting, first = unlogged.between(start, cursor.end)
            again, logged = waiting, max(cursor.end - start, 0) - waiting
            if query.all and logged:
                unlogged.add(start, cursor.end)
                again, first = waiting + logged, start
            # Going forward leaves baskets out, so it takes naming the very place.
            is_exact = query.partition is not None and query.offset is not None
            position = start if is_exact and start > cursor.position else min(first, cursor.position)
            unlogged.add(cursor.end, position)
            passed_over = max(position - max(cursor.position, extent.first), 0)
            answer = RereadPartition(partition=number, again=again, logged=logged, passed_over=passed_over)
            if query.dry_run or not (again or passed_over):
                return answer
            moved = replace(cursor, position=position, reached=cursor.end, rounds=cursor.rounds + 1)
            pace = Pace(max(extent.end - position, 0), NO_TIME, now_us())
            if await writer.move([Move(name, expected, moved, pace, 0, unlogged.changes())]):
                log.info("%s is read from offset %d on, as was asked", name, position)
                return answer
        raise Overloaded(f"{name} is being read too fast to be set back; try again once it has caught up")
