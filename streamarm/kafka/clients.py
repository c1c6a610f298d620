"""Clients that are in no group, and last for one job."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition

from streamarm.kafka.cluster import Cluster

PATIENCE_SECONDS = 30


@asynccontextmanager
async def consumer_of(cluster: Cluster, *partitions: TopicPartition, is_committed: bool = True) -> AsyncIterator[Any]:
    isolation = "read_committed" if is_committed else "read_uncommitted"
    options = {"isolation_level": isolation, "auto_offset_reset": "earliest", "fetch_max_wait_ms": 200}
    async with started(AIOKafkaConsumer(**cluster.options, **options, enable_auto_commit=False)) as consumer:
        consumer.assign(partitions)
        yield consumer


@asynccontextmanager
async def started(client: Any) -> AsyncIterator[Any]:
    try:
        await asyncio.wait_for(client.start(), PATIENCE_SECONDS)
        yield client
    finally:
        # While the broker is away, stopping waits for it.
        stopping = asyncio.ensure_future(client.stop())
        stopping.add_done_callback(lambda stopped: stopped.cancelled() or stopped.exception())
        await asyncio.wait([stopping], timeout=2)
