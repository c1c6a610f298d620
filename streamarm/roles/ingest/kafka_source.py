"""Ingest from Kafka. A block and the offsets that it reaches are one write, valid only from the expected offsets."""

import asyncio
import logging
import time
from collections.abc import Collection, Mapping
from typing import Any

import redis
import redis.asyncio
from aiokafka import TopicPartition
from prometheus_client import Gauge

from streamarm.errors import InputError, Unavailable
from streamarm.events.bulk import from_records
from streamarm.events.feeds.feed import Feed
from streamarm.kafka.admin import KAFKA_ERRORS, existing_topics
from streamarm.kafka.cluster import Cluster
from streamarm.kafka.faust_app import STOP_SECONDS, Fetched, OnThread, Reader, Rebalanced, create_app
from streamarm.log.appending import Claim, LogWriter, Overloaded
from streamarm.log.offsets import Move, Offsets, Pace
from streamarm.migrations import open_store
from streamarm.roles.ingest.commit import Delivery, log_deliveries
from streamarm.roles.logs import OutageLog
from streamarm.roles.settings import Settings
from streamarm.roles.tasks import compute
from streamarm.store.connection import Store
from streamarm.store.keys import Keys
from streamarm.times import SECOND_US, now_us, time_us

MAX_LEAD_US = 600 * SECOND_US
PACE_HOLDS_US = 10 * SECOND_US
RECONCILE_SECONDS = 2
RECORDS_ON_THE_LOOP = 1000
WATCH_SECONDS = 5

# Defined here, so that only the processes that read Kafka have it.
KAFKA_UP = Gauge("streamarm_kafka_up", "1 if Kafka answers and has every topic that this process reads.")

log = logging.getLogger(__name__)


def ingest_app(settings: Settings, client: redis.asyncio.Redis) -> Any:
    assert settings.kafka
    source = KafkaSource(client, Keys(settings.prefix), settings.topics)
    return create_app(settings.kafka, settings.prefix.strip("{}"), list(settings.topics), source.step)


def standalone_app(settings: Settings) -> Any:
    """For Faust's own command line."""
    if not settings.topics:
        raise InputError("set STREAMARM_KAFKA and STREAMARM_TOPIC")
    store = Store(str(settings.redis_url), Keys(settings.prefix))
    open_store(store, accept_data_loss=settings.accept_data_loss)
    return ingest_app(settings, store.async_client())


async def consume_kafka(settings: Settings, client: redis.asyncio.Redis) -> None:
    while True:
        app = ingest_app(settings, client)
        try:
            await app.start()
            await app.wait_until_stopped()
            log.warning("the Kafka worker starts over: %r", app.crash_reason)
        except KAFKA_ERRORS as error:
            log.warning("the Kafka worker starts over: %s", error)
        finally:
            await asyncio.wait([asyncio.ensure_future(app.stop())], timeout=STOP_SECONDS)
        await asyncio.sleep(1)


async def watch_kafka(cluster: Cluster, topics: Collection[str]) -> None:
    """The consumer retries in silence, so without this an outage would look like a quiet feed."""
    outages = OutageLog(log, "%s")
    while True:
        try:
            if missing := set(topics) - await existing_topics(cluster):
                raise Unavailable(f"Kafka has no topic {', '.join(sorted(missing))}; waiting for it")
            KAFKA_UP.set(1)
            outages.clear()
        except Unavailable as error:
            KAFKA_UP.set(0)
            outages.report(error)
        await asyncio.sleep(WATCH_SECONDS)


class KafkaSource:
    def __init__(self, client: redis.asyncio.Redis, keys: Keys, feeds: Mapping[str, Feed | None]) -> None:
        self._decoders = {topic: feed.decode if feed else from_records for topic, feed in feeds.items()}
        self._offsets, self._writer = Offsets(client, keys), LogWriter(client, keys)
        self._expected: dict[TopicPartition, int | None] | None = None
        self._is_catching_up = False
        self._reconciled = 0.0
        self._outages = OutageLog(log, "reading Kafka is paused: %s")

    async def step(self, reader: Reader, on_thread: OnThread) -> None:
        """After any doubt, the stored offsets say where to go on."""
        expected, self._expected = self._expected, None
        try:
            if expected is None or time.monotonic() - self._reconciled > RECONCILE_SECONDS:
                expected = await self._reconcile(reader, on_thread, expected)
            fetches = await on_thread(reader.fetch, await self._running_ahead(expected))
            moved = {key: fetched for key, fetched in fetches.items() if fetched.position != expected[key]}
            if not moved or await self._log(moved, expected, await self._losses(reader, on_thread, moved, expected)):
                self._expected = expected | {partition: fetched.position for partition, fetched in moved.items()}
            self._outages.clear()
        except Rebalanced:
            await asyncio.sleep(0.05)
        except (redis.RedisError, Overloaded, *KAFKA_ERRORS) as error:
            await self._outages.pause(error)

    async def _reconcile(
        self, reader: Reader, on_thread: OnThread, expected: dict[TopicPartition, int | None] | None
    ) -> dict[TopicPartition, int | None]:
        """Done on a schedule too, because a failover can set the stored offsets back while the topic is quiet."""
        partitions = await on_thread(reader.partitions)
        stored = dict(zip(partitions, await self._offsets.of(list(map(_name, partitions))), strict=True))
        if stored != expected:
            await on_thread(reader.seek, {partition: offset or 0 for partition, offset in stored.items()})
        if reached := {partition: offset for partition, offset in stored.items() if offset}:
            await on_thread(reader.commit, reached)
        self._reconciled = time.monotonic()
        return stored

    async def _running_ahead(self, partitions: Mapping[TopicPartition, Any]) -> list[TopicPartition]:
        """The partitions that have a backlog, and are far past the earliest of all workers' backlogs in event time."""
        if not self._is_catching_up:
            return []
        lagging = {name: pace for name, pace in (await self._offsets.paces()).items() if pace.lag}
        ours = {partition: lagging[_name(partition)] for partition in partitions if _name(partition) in lagging}
        self._is_catching_up = bool(ours)
        heard = [pace for pace in lagging.values() if now_us() - pace.reported_us < PACE_HOLDS_US]
        earliest = min((pace.event_us for pace in (*heard, *ours.values())), default=0)
        return [partition for partition, pace in ours.items() if pace.event_us > earliest + MAX_LEAD_US]

    async def _losses(
        self, reader: Reader, on_thread: OnThread, moved: Mapping[Any, Fetched], expected: Mapping[Any, int | None]
    ) -> dict[TopicPartition, int]:
        """Compaction and transactions leave gaps too. Only a gap below the partition's first offset is a loss."""
        gaps = {}
        for partition, (records, position, _) in moved.items():
            first, wanted = records[0].offset if records else position, expected[partition]
            if wanted is not None and first > wanted:
                gaps[partition] = wanted, first
            elif wanted is not None and first < wanted:
                log.warning("%s ends before offset %d; reading it again as a new topic", _name(partition), wanted)
        kept = await on_thread(reader.first_offsets, list(gaps)) if gaps else {}
        return {key: min(kept[key], first) - wanted for key, (wanted, first) in gaps.items() if kept[key] > wanted}

    async def _log(
        self, moved: Mapping[Any, Fetched], expected: Mapping[Any, int | None], losses: Mapping[Any, int]
    ) -> bool:
        arrival_us = now_us()

        def decode() -> list[tuple[Pace, Delivery]]:
            paced = []
            for partition, (records, _, lag) in moved.items():
                # A record without a value is a tombstone, which is addressed to Kafka's compaction.
                values = [record.value for record in records if record.value is not None]
                batch = self._decoders[partition.topic](values, arrival_us)
                stamp = batch.events[-1].ts if batch.events else None
                event_us = time_us(stamp) if stamp else records[-1].timestamp * 1000 if records else arrival_us
                delivery = Delivery("kafka", batch, arrival_us, place=_name(partition))
                paced.append((Pace(lag, event_us, arrival_us), delivery))
            return paced

        total = sum(len(fetched.records) for fetched in moved.values())
        paced = await compute(decode, is_heavy=total > RECORDS_ON_THE_LOOP)
        moves = [
            Move(_name(partition), expected[partition], fetched.position, losses.get(partition, 0), pace)
            for (partition, fetched), (pace, _) in zip(moved.items(), paced, strict=True)
        ]
        deliveries = [delivery for _, delivery in sorted(paced, key=lambda pair: pair[0].event_us)]
        self._is_catching_up |= any(move.pace.lag for move in moves)
        is_logged = await log_deliveries(self._writer, deliveries, Claim(moves=moves)) is not None
        for partition, lost in losses.items() if is_logged else ():
            log.error("Kafka's retention deleted %d records of %s before they were read", lost, _name(partition))
        return is_logged


def _name(partition: TopicPartition) -> str:
    return f"{partition.topic}:{partition.partition}"
