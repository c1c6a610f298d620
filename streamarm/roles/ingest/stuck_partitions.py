"""The partitions that cannot be read on. Each is reported once, and tried again while the others go on."""

import logging
import time
from collections.abc import Collection

from aiokafka import TopicPartition

from streamarm.kafka.reader import name_of
from streamarm.roles.metrics import KAFKA_STUCK

RETRY_SECONDS = 1

log = logging.getLogger(__name__)


class StuckPartitions:
    def __init__(self, topics: Collection[str]) -> None:
        self._topics = topics
        self._reports: dict[TopicPartition, tuple[int, str]] = {}
        self._tried: dict[TopicPartition, float] = {}
        self._count()

    @property
    def all(self) -> set[TopicPartition]:
        return set(self._reports)

    @property
    def resting(self) -> list[TopicPartition]:
        return [partition for partition in self._reports if time.monotonic() - self._tried[partition] < RETRY_SECONDS]

    def add(self, partition: TopicPartition, offset: int, cause: str) -> None:
        if self._reports.get(partition) != (offset, cause):
            log.error("%s is stuck at offset %d: %s", name_of(partition), offset, cause)
        self._reports[partition], self._tried[partition] = (offset, cause), time.monotonic()
        self._count()

    def free(self, partitions: Collection[TopicPartition]) -> None:
        for partition in self._reports.keys() & partitions:
            del self._reports[partition]
            log.info("%s is no longer stuck here", name_of(partition))
            self._count()

    def _count(self) -> None:
        for topic in self._topics:
            KAFKA_STUCK.labels(topic).set(sum(partition.topic == topic for partition in self._reports))
