"""Check a cluster, and create topics in it."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import KafkaError, TopicAlreadyExistsError, for_code

from streamarm.errors import InputError, Unavailable
from streamarm.kafka.cluster import Cluster

KAFKA_ERRORS = (KafkaError, OSError, TimeoutError)
CONNECT_SECONDS = 15


async def existing_topics(cluster: Cluster) -> set[str]:
    try:
        async with asyncio.timeout(CONNECT_SECONDS), _admin(cluster) as admin:
            return set(await admin.list_topics())
    except KAFKA_ERRORS as error:
        cause = str(error) or "no answer"
        raise Unavailable(f"cannot use Kafka at {cluster} ({cause}); check its address, TLS and login") from error


async def partition_count(cluster: Cluster, topic: str) -> int:
    async with _admin(cluster) as admin:
        # Asking for it by name could create it.
        found = [len(each["partitions"]) for each in await admin.describe_topics() if each["topic"] == topic]
    if not found:
        raise InputError(f"Kafka has no topic {topic}")
    return found[0]


async def ensure_topic(cluster: Cluster, name: str, partitions: int, settings: Mapping[str, str]) -> None:
    async with _admin(cluster) as admin:
        if name in await admin.list_topics():
            return
        copies = min(3, len((await admin.describe_cluster())["brokers"]))
        answer = await admin.create_topics([NewTopic(name, partitions, copies, topic_configs=dict(settings))])
        for _, code, *message in answer.topic_errors:
            if code not in (0, TopicAlreadyExistsError.errno):
                raise for_code(code)(*message)


@asynccontextmanager
async def _admin(cluster: Cluster) -> AsyncIterator[Any]:
    admin = AIOKafkaAdminClient(**cluster.options)
    try:
        await admin.start()
        yield admin
    finally:
        await admin.close()
