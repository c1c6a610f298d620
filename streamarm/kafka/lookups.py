"""Questions about what a topic holds."""

import asyncio
from collections.abc import Sequence
from typing import Any, NamedTuple

from aiokafka import TopicPartition
from xxhash import xxh32_intdigest

from streamarm.errors import Unavailable
from streamarm.kafka.admin import CONNECT_SECONDS, KAFKA_ERRORS, partition_count
from streamarm.kafka.clients import consumer_of
from streamarm.kafka.cluster import Cluster


class Extent(NamedTuple):
    """A partition holds the offsets from `first` to before `end`. `since` is the first from the time asked about."""

    first: int
    since: int
    end: int


async def extents(cluster: Cluster, topic: str, since_ms: int) -> Sequence[Extent]:
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            total = await partition_count(cluster, topic)
            partitions = [TopicPartition(topic, number) for number in range(total)]
            async with consumer_of(cluster, *partitions) as consumer:
                firsts = await consumer.beginning_offsets(partitions)
                ends = await consumer.end_offsets(partitions)
                timed = await consumer.offsets_for_times(dict.fromkeys(partitions, since_ms))
    except KAFKA_ERRORS as error:
        raise Unavailable(f"Kafka does not say what {topic} holds ({str(error) or 'no answer'})") from error
    return [Extent(firsts[each], timed[each].offset if timed[each] else ends[each], ends[each]) for each in partitions]


def mark_of(record: Any) -> tuple[int, int]:
    return record.offset, xxh32_intdigest(b"%d %s" % (record.timestamp, record.value or b""))


async def holds(cluster: Cluster, partition: TopicPartition, mark: tuple[int, int]) -> bool:
    """Whether the partition has that very record at that offset."""
    offset, _ = mark
    async with asyncio.timeout(CONNECT_SECONDS), consumer_of(cluster, partition, is_committed=False) as consumer:
        if (await consumer.end_offsets([partition]))[partition] <= offset:
            return False
        consumer.seek(partition, offset)
        while await consumer.position(partition) == offset:
            for records in (await consumer.getmany(timeout_ms=100, max_records=1)).values():
                return mark_of(records[0]) == mark
    return False
