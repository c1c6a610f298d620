"""Ingest from Kafka. A block and the cursors that it reaches are one write, valid only from the expected cursors."""

import asyncio
import logging
from collections.abc import Mapping
from typing import Any

import redis
import redis.asyncio
from aiokafka import TopicPartition
from msgspec.structs import replace

from streamarm.kafka.admin import KAFKA_ERRORS
from streamarm.kafka.faust_app import OnThread
from streamarm.kafka.lookups import holds, mark_of
from streamarm.kafka.reader import Fetched, Reader, Rebalanced, name_of
from streamarm.log.appending import Claim, LogWriter, Overloaded
from streamarm.log.offsets import Cursor, Move, Offsets, Pace, Unlogged
from streamarm.roles.ingest.commit import Delivery, log_deliveries
from streamarm.roles.ingest.kafka_records import TopicDecoder
from streamarm.roles.ingest.stuck_partitions import StuckPartitions
from streamarm.roles.logs import OutageLog
from streamarm.roles.settings import Settings
from streamarm.roles.tasks import compute
from streamarm.store.keys import Keys
from streamarm.threads import Timer
from streamarm.times import NO_TIME, SECOND_US, now_us, time_us

MAX_LEAD_US = 600 * SECOND_US
PACE_HOLDS_US = 10 * SECOND_US
RECONCILE_SECONDS, FORGET_SECONDS = 2, 600
RECORDS_ON_THE_LOOP = 1000

log = logging.getLogger(__name__)

Cursors = dict[TopicPartition, Cursor | None]


class KafkaSource:
    def __init__(self, client: redis.asyncio.Redis, settings: Settings) -> None:
        assert settings.kafka
        keys, self._cluster, self._has_registry = Keys(settings.prefix), settings.kafka, bool(settings.registry)
        self._decoders = {topic: TopicDecoder(feed, settings.registry) for topic, feed in settings.topics.items()}
        self._offsets, self._writer = Offsets(client, keys), LogWriter(client, keys)
        self._cursors: Cursors | None = None
        self._is_catching_up = False
        self._stuck = StuckPartitions(settings.topics)
        self._reconciling, self._forgetting = Timer(RECONCILE_SECONDS), Timer(FORGET_SECONDS)
        self._outages = OutageLog(log, "reading Kafka is paused: %s")

    async def step(self, reader: Reader, on_thread: OnThread) -> bool:
        """After any doubt, the stored cursors say where to go on. Return whether all is well on Kafka's side."""
        cursors, self._cursors = self._cursors, None
        try:
            if (is_due := self._reconciling.restart_if_due()) or cursors is None:
                cursors = await self._reconcile(reader, on_thread, cursors)
            self._cursors = await self._advance(reader, on_thread, cursors, checks_all=is_due)
            self._outages.clear()
            return True
        except Rebalanced:
            await asyncio.sleep(0.05)
            return False
        except (redis.RedisError, Overloaded, *KAFKA_ERRORS) as error:
            await self._outages.pause(error)
            return not isinstance(error, KAFKA_ERRORS)

    async def _reconcile(self, reader: Reader, on_thread: OnThread, cursors: Cursors | None) -> Cursors:
        """Done on a schedule too, because a failover or a request can set the cursors back while a topic is quiet."""
        partitions = await on_thread(reader.partitions)
        stored = dict(zip(partitions, await self._offsets.of(list(map(name_of, partitions))), strict=True))
        if stored != cursors:
            await on_thread(reader.seek, {partition: _position(cursor) for partition, cursor in stored.items()})
        if reached := {
            partition: cursor.position for partition, cursor in stored.items() if _position(cursor) and cursor
        }:
            await on_thread(reader.commit, reached)
        self._stuck.free(self._stuck.all - stored.keys())
        return stored

    async def _advance(self, reader: Reader, on_thread: OnThread, cursors: Cursors, checks_all: bool) -> Cursors | None:
        """Log one round of fetches. Return the cursors after it, if they are certain."""
        fetches, failures = await on_thread(reader.fetch, [*self._stuck.resting, *await self._running_ahead(cursors)])
        moved = {key for key, fetched in fetches.items() if not (at := cursors[key]) or at.position != fetched.position}
        news = moved | (failures.keys() & fetches.keys())
        # Asked after the fetch: if the id is still the same, the records are of the topic that the cursor is about.
        ids = await on_thread(reader.topic_ids, list(fetches if checks_all else news)) if checks_all or news else {}
        failures |= dict.fromkeys(moved - ids.keys(), "its leader does not know the topic")
        for partition, topic_id in ids.items():
            if (cursor := cursors[partition]) and topic_id not in ("", cursor.topic_id):
                if cursor.topic_id:
                    await self._adopt(partition, cursor, topic_id)
                    return None
                news.add(partition)

        taken = {partition: fetches[partition] for partition in news & ids.keys()}
        moves = await self._log(reader, on_thread, taken, cursors, ids, failures) if taken else {}
        if moves is None:
            return None
        cursors = cursors | {partition: move.cursor for partition, move in moves.items()}
        is_through = {partition for partition, fetched in fetches.items() if fetched.position >= fetched.end}
        self._stuck.free((moved | is_through) - failures.keys())
        for partition, cause in failures.items():
            self._stuck.add(partition, _position(cursors[partition]), cause)
        if failures:
            await on_thread(reader.go_back, {partition: _position(cursors[partition]) for partition in failures})
        if moves and self._forgetting.restart_if_due():
            await self._forget_deleted(reader, on_thread, {partition: cursors[partition] for partition in fetches})
        return cursors

    async def _adopt(self, partition: TopicPartition, cursor: Cursor, topic_id: str) -> None:
        """The topic is not the one that it was. A copy with the same offsets, as after a migration, is read on."""
        name = name_of(partition)
        is_copy = cursor.newest is not None and await holds(self._cluster, partition, cursor.newest)
        adopted = replace(cursor, topic_id=topic_id) if is_copy else Cursor(0, topic_id=topic_id)
        move = Move(name, cursor, adopted, Pace(0, NO_TIME, now_us()))
        if await self._writer.move([move]):
            how = "as a copy, so reading goes on" if is_copy else "so it is read from its start"
            log.warning("%s has been created again, %s", name, how)

    async def _running_ahead(self, partitions: Cursors) -> list[TopicPartition]:
        """The partitions that have a backlog, and are far past the earliest of all workers' backlogs in event time."""
        if not self._is_catching_up:
            return []
        paces = await self._offsets.paces()
        lagging = {name: pace for name, pace in paces.items() if pace.lag and pace.event_us != NO_TIME}
        ours = {key: lagging[name_of(key)] for key in partitions.keys() - self._stuck.all if name_of(key) in lagging}
        self._is_catching_up = bool(ours)
        heard = [pace for pace in lagging.values() if now_us() - pace.reported_us < PACE_HOLDS_US]
        earliest = min((pace.event_us for pace in (*heard, *ours.values())), default=0)
        return [partition for partition, pace in ours.items() if pace.event_us > earliest + MAX_LEAD_US]

    async def _losses(
        self, reader: Reader, on_thread: OnThread, fetches: Mapping[Any, Fetched], cursors: Cursors
    ) -> dict[TopicPartition, int]:
        """Compaction and transactions leave gaps too. Only a gap below the partition's first offset is a loss."""
        gaps = {
            partition: (cursor.end, fetched.start)
            for partition, fetched in fetches.items()
            if (cursor := cursors[partition]) and fetched.start > cursor.end
        }
        kept = await on_thread(reader.first_offsets, list(gaps)) if gaps else {}
        return {key: min(kept[key], first) - wanted for key, (wanted, first) in gaps.items() if kept[key] > wanted}

    async def _log(
        self,
        reader: Reader,
        on_thread: OnThread,
        fetches: Mapping[TopicPartition, Fetched],
        cursors: Cursors,
        ids: Mapping[TopicPartition, str],
        failures: dict[TopicPartition, str],
    ) -> dict[TopicPartition, Move] | None:
        """A partition whose records have to wait joins the `failures`."""
        arrival_us, losses = now_us(), await self._losses(reader, on_thread, fetches, cursors)
        unlogged = await self._offsets.unlogged_among(
            {name_of(key): [record.offset for record in fetched.records] for key, fetched in fetches.items()}
        )

        def take(partition: TopicPartition) -> tuple[Move, Delivery]:
            name, fetched, expected = name_of(partition), fetches[partition], cursors[partition]
            cursor = _fitting(name, expected, fetched)
            wanted = _not_in_the_log(fetched, cursor, unlogged[name])
            batch, rejected, obstacle = self._decoders[partition.topic].decode(wanted, arrival_us)
            records, position, end = fetched.before(obstacle.offset) if obstacle else fetched
            if obstacle:
                failures[partition] = obstacle.cause
            unlogged[name].remove(cursor.position, position)
            for offset in rejected:
                unlogged[name].add(offset, offset + 1)
            newest = mark_of(records[-1]) if records and records[-1].offset >= cursor.end else cursor.newest
            cursor = replace(cursor, position=position, topic_id=ids[partition] or cursor.topic_id, newest=newest)
            stamp = batch.events[-1].ts if batch.events else None
            event_us = time_us(stamp) if stamp else records[-1].timestamp * 1000 if records else arrival_us
            pace = Pace(max(end - position, 0), NO_TIME if partition in failures else event_us, arrival_us)
            move = Move(name, expected, cursor, pace, losses.get(partition, 0), unlogged[name].changes())
            return move, Delivery("kafka", batch, arrival_us, place=name)

        is_heavy = self._has_registry or sum(len(each.records) for each in fetches.values()) > RECORDS_ON_THE_LOOP
        taken = await compute(lambda: list(map(take, fetches)), is_heavy=is_heavy)
        moves = [move for move, _ in taken]
        deliveries = [delivery for _, delivery in sorted(taken, key=lambda pair: pair[0].pace.event_us)]
        self._is_catching_up |= any(move.pace.lag for move in moves)
        if await log_deliveries(self._writer, deliveries, Claim(moves=moves)) is None:
            return None
        for partition, lost in losses.items():
            log.error("Kafka's retention deleted %d records of %s before they were read", lost, name_of(partition))
        return dict(zip(fetches, moves, strict=True))

    async def _forget_deleted(self, reader: Reader, on_thread: OnThread, cursors: Cursors) -> None:
        """What Kafka no longer has cannot be read again."""
        for partition, first in (await on_thread(reader.first_offsets, list(cursors))).items():
            await self._offsets.forget_before(name_of(partition), first)


def _position(cursor: Cursor | None) -> int:
    return cursor.position if cursor else 0


def _fitting(name: str, cursor: Cursor | None, fetched: Fetched) -> Cursor:
    if cursor and fetched.start < cursor.position:
        log.warning("%s ends before offset %d; reading it again as a new topic", name, cursor.position)
        return Cursor(0)
    return cursor or Cursor(0)


def _not_in_the_log(fetched: Fetched, cursor: Cursor, unlogged: Unlogged) -> Any:
    if fetched.start >= cursor.reached:
        return fetched.records
    return [record for record in fetched.records if record.offset >= cursor.reached or record.offset in unlogged]
