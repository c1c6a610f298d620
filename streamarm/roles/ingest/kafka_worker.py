"""Keep the Kafka part of an ingest worker running, and tell when it is not."""

import asyncio
import logging
import time
from collections.abc import Collection
from typing import Any

import redis.asyncio
from prometheus_client import Gauge

from streamarm.errors import InputError, Unavailable
from streamarm.kafka.admin import KAFKA_ERRORS, existing_topics
from streamarm.kafka.cluster import Cluster
from streamarm.kafka.faust_app import STOP_SECONDS, OnThread, create_app
from streamarm.kafka.reader import Reader
from streamarm.migrations import open_store
from streamarm.roles.ingest.kafka_source import KafkaSource
from streamarm.roles.logs import OutageLog
from streamarm.roles.settings import Settings
from streamarm.store.connection import Store
from streamarm.store.keys import Keys

WATCH_SECONDS = 5

# Defined here, so that only the processes that read Kafka have them.
KAFKA_UP = Gauge("streamarm_kafka_up", "1 if Kafka answers and has every topic that this process reads.")
KAFKA_POLLED = Gauge("streamarm_kafka_poll_timestamp_seconds", "When this process last polled Kafka without a fault.")

log = logging.getLogger(__name__)


def ingest_app(settings: Settings, client: redis.asyncio.Redis) -> Any:
    assert settings.kafka
    source = KafkaSource(client, settings)

    async def step(reader: Reader, on_thread: OnThread) -> None:
        if await source.step(reader, on_thread):
            KAFKA_POLLED.set(time.time())

    return create_app(settings.kafka, settings.prefix.strip("{}"), list(settings.topics), step)


def standalone_app(settings: Settings) -> Any:
    """For Faust's own command line."""
    if not settings.topics:
        raise InputError("set STREAMARM_KAFKA and STREAMARM_TOPIC")
    store = Store(str(settings.redis_url), Keys(settings.prefix))
    open_store(store, accept_data_loss=settings.accept_data_loss)
    return ingest_app(settings, store.async_client())


async def consume_kafka(settings: Settings, client: redis.asyncio.Redis) -> None:
    KAFKA_POLLED.set(time.time())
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
