"""Whole fetches from a consumer, each partition on its own, so that one that fails leaves the others alone.

This reaches into aiokafka's private parts, which is why it is pinned.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from aiokafka import TopicPartition
from aiokafka.consumer.fetcher import FetchError
from aiokafka.errors import KafkaError
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord

from streamarm.kafka.admin import KAFKA_ERRORS
from streamarm.kafka.topic_ids import topic_ids

POLL_SECONDS = 0.25
ANSWER_SECONDS, SILENCE_SECONDS = 2, 30
_NO_PARTITION = TopicPartition("", 0)


class Fetched(NamedTuple):
    """All that a partition holds from where the reader stood up to `position`. It could be read up to `end`."""

    records: Sequence[Any]
    position: int
    end: int

    @property
    def start(self) -> int:
        return int(self.records[0].offset) if self.records else self.position

    def before(self, offset: int) -> Fetched:
        return Fetched([record for record in self.records if record.offset < offset], offset, self.end)


class Rebalanced(Exception):
    """The reader's positions are void. It has to `seek` again."""


class Reader:
    """Its methods run on Faust's consumer thread. Nothing else moves the consumer."""

    def __init__(self, consumer: Any) -> None:
        self._consumer = consumer
        self._assignment: Any = None
        self._heard: dict[TopicPartition, float] = {}

    async def partitions(self) -> list[TopicPartition]:
        return sorted(self._consumer.assignment())

    async def seek(self, offsets: Mapping[TopicPartition, int]) -> None:
        self._assignment = self._consumer._subscription.subscription.assignment
        if self._consumer.assignment() != offsets.keys():
            raise Rebalanced
        self._heard = dict.fromkeys(offsets, time.time())
        await self.go_back(offsets)

    async def go_back(self, offsets: Mapping[TopicPartition, int]) -> None:
        self._check_assignment()
        for partition, offset in offsets.items():
            self._consumer.seek(partition, offset)

    async def fetch(
        self, paused: Collection[TopicPartition]
    ) -> tuple[dict[TopicPartition, Fetched], dict[TopicPartition, str]]:
        """What came, and why some partitions can be read no further."""
        consumer, fetcher = self._consumer, self._consumer._fetcher
        wanted = consumer.assignment() - set(paused)
        if wanted.isdisjoint(fetcher._records):
            await asyncio.wait([waiter := fetcher._create_fetch_waiter()], timeout=POLL_SECONDS)
            _ = waiter.cancel() or waiter.result()
        # This waits out a rebalance, and raises the group's errors.
        await consumer.getmany(_NO_PARTITION)
        self._check_assignment()
        if fetcher.error_future.done():
            raise RuntimeError("aiokafka has stopped fetching")
        fetches, failures, now = {}, {}, time.time()
        for partition in wanted:
            records, state = list[Any](), self._assignment.state_value(partition)
            answered = (state.timestamp or 0) / 1000
            if partition in fetcher._records:
                self._heard[partition] = answered = now
                try:
                    self._drain(partition, records)
                except Exception as error:
                    failures[partition] = f"Kafka's answer cannot be read ({type(error).__name__})"
            elif now - max(answered, self._heard[partition]) > SILENCE_SECONDS:
                failures[partition] = "no broker serves it"
            # Until the broker has answered a fetch, the position is only what was asked for.
            if now - answered < ANSWER_SECONDS and state.has_valid_position and state.lso is not None:
                fetches[partition] = Fetched(records, state.position, state.lso)
        return fetches, failures

    async def topic_ids(self, partitions: Collection[TopicPartition]) -> dict[TopicPartition, str]:
        """From each partition's leader, since another broker may be behind. Those without an answer are left out."""
        client, by_leader, found = self._consumer._client, defaultdict(list), dict[TopicPartition, str]()
        for partition in partitions:
            by_leader[client.cluster.leader_for_partition(partition)].append(partition)

        async def ask(leader: int, led: list[TopicPartition]) -> None:
            with suppress(*KAFKA_ERRORS):
                async with asyncio.timeout(ANSWER_SECONDS):
                    ids = await topic_ids(client, leader, {partition.topic for partition in led})
                found.update({partition: ids[partition.topic] for partition in led if partition.topic in ids})

        await asyncio.gather(*map(ask, by_leader, by_leader.values(), strict=False))
        return found

    async def first_offsets(self, partitions: Sequence[TopicPartition]) -> Mapping[TopicPartition, int]:
        return dict(await self._consumer.beginning_offsets(partitions))

    async def commit(self, offsets: Mapping[TopicPartition, int]) -> None:
        """Only for Kafka's own tools to show the lag by. Nothing is read from these offsets."""
        with suppress(KafkaError):
            await self._consumer.commit(dict(offsets))

    def _check_assignment(self) -> None:
        if self._assignment is None or self._assignment is not self._consumer._subscription.subscription.assignment:
            raise Rebalanced

    def _drain(self, partition: TopicPartition, records: list[Any]) -> None:
        """Unlike `getmany`, this keeps the records before a bad batch, and leaves the position at that batch."""
        fetcher = self._consumer._fetcher
        result = fetcher._records.pop(partition)
        fetcher._notify(fetcher._wait_consume_future)
        if isinstance(result, FetchError):
            result.check_raise()
        if result.check_assignment(partition):
            result._partition_records._contains_abort_marker = _is_abort
            try:
                records.extend(result._partition_records)
            finally:
                result._update_position()


def _is_abort(control_batch: Any) -> bool:
    """Compaction leaves a finished transaction's marker as an empty batch, on which aiokafka would raise."""
    marker = next(control_batch, None)
    return marker is not None and bool(ControlRecord.parse(marker.key) == ABORT_MARKER)


def name_of(partition: TopicPartition) -> str:
    return f"{partition.topic}:{partition.partition}"
