"""A view's updates on a topic with one partition: a transaction for each update, a record for each part."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import AIOKafkaProducer, TopicPartition

from streamarm.kafka.admin import ensure_topic
from streamarm.kafka.clients import PATIENCE_SECONDS, consumer_of, started
from streamarm.kafka.cluster import Cluster
from streamarm.publish.wire import Assembler, Packet, label_of

# Bounded by size alone: a quiet shop's last snapshot must not age out.
SETTINGS = {
    "cleanup.policy": "delete",
    "retention.ms": "-1",
    "retention.bytes": str(2**30),
    "segment.bytes": str(2**27),
}
_SNAPSHOT_HEADER = "snapshot_offset"


class TopicWriter:
    def __init__(self, producer: Any, topic: str, last: Any) -> None:
        self._producer, self._topic = producer, topic
        self.version_id = label_of(last.value).id if last else None
        self._snapshot_offset = _snapshot_offset(last) if last else 0

    async def write(self, packet: Packet) -> None:
        """Each record says where the newest snapshot starts, except the one that starts it."""
        is_snapshot = packet.label.type == "snapshot"
        async with asyncio.timeout(PATIENCE_SECONDS + len(packet.parts)):
            await self._producer.begin_transaction()
            for number, part in enumerate(packet.parts):
                is_start = is_snapshot and number == 0
                headers = [] if is_start else [(_SNAPSHOT_HEADER, str(self._snapshot_offset).encode())]
                written = await self._producer.send_and_wait(self._topic, part, partition=0, headers=headers)
                self._snapshot_offset = written.offset if is_start else self._snapshot_offset
            await self._producer.commit_transaction()
        self.version_id = packet.label.id


@asynccontextmanager
async def writer(cluster: Cluster, topic: str) -> AsyncIterator[TopicWriter]:
    """Fence every earlier writer, and only then look where the topic ends."""
    await ensure_topic(cluster, topic, 1, SETTINGS)
    options = {"transactional_id": f"streamarm-{topic}", "compression_type": "zstd", "linger_ms": 0}
    async with started(AIOKafkaProducer(**cluster.options, **options)) as producer:
        async with asyncio.timeout(PATIENCE_SECONDS), consumer_of(cluster, TopicPartition(topic, 0)) as consumer:
            last = await _last_record(consumer, TopicPartition(topic, 0))
        yield TopicWriter(producer, topic, last)


async def follow(cluster: Cluster, topic: str) -> AsyncGenerator[Packet]:
    """The newest snapshot and all that follows it. A reader that retention overtakes starts there again."""
    partition = TopicPartition(topic, 0)
    async with consumer_of(cluster, partition) as consumer:
        while True:
            last, assembler, version_id = await _last_record(consumer, partition), Assembler(), None
            consumer.seek(partition, _snapshot_offset(last) if last else 0)
            async for record in consumer:
                if not (packet := assembler.add(record.value)):
                    continue
                if packet.label.type == "snapshot" or packet.follows(version_id):
                    version_id = packet.label.id
                    yield packet
                elif version_id:
                    break


def _snapshot_offset(record: Any) -> int:
    return int(dict(record.headers).get(_SNAPSHOT_HEADER, record.offset))


async def _last_record(consumer: Any, partition: Any) -> Any:
    """Transaction markers and aborted records take offsets too, so look back ever further."""
    first = (await consumer.beginning_offsets([partition]))[partition]
    end, reach, last = (await consumer.end_offsets([partition]))[partition], 2, None
    start = end
    while last is None and start > first:
        start, reach = max(end - reach, first), reach * 4
        consumer.seek(partition, start)
        while await consumer.position(partition) < end:
            for records in (await consumer.getmany(timeout_ms=100)).values():
                last = records[-1]
    return last
