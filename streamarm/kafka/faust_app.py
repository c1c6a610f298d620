"""A Faust app that hands over whole fetches, from offsets that its caller keeps.

This is the only file that reaches into Faust's and aiokafka's private parts, which is why both are pinned.
"""

import asyncio
import logging
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import faust
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError
from faust.transport.drivers import aiokafka as driver

from streamarm.kafka.cluster import Cluster

SESSION_MS = 10_000
POLL_SECONDS = 0.25
LEAVE_SECONDS, STOP_SECONDS = 3, 5

# Faust logs each step of a service's life under the name of the module that defines its class.
logging.getLogger(__name__).setLevel(logging.CRITICAL)


class Fetched(NamedTuple):
    """All that a partition holds from where the reader stood up to `position`."""

    records: Sequence[Any]
    position: int
    lag: int


class Rebalanced(Exception):
    """The reader's positions are void. It has to `seek` again."""


class Reader:
    """Its methods run on Faust's consumer thread. Nothing else moves the consumer."""

    def __init__(self, consumer: Any) -> None:
        self._consumer, self._assignment = consumer, None

    async def partitions(self) -> list[TopicPartition]:
        return sorted(self._consumer.assignment())

    async def seek(self, offsets: Mapping[TopicPartition, int]) -> None:
        self._assignment = self._consumer._subscription.subscription.assignment
        if self._consumer.assignment() != offsets.keys():
            raise Rebalanced
        for partition, offset in offsets.items():
            self._consumer.seek(partition, offset)

    async def fetch(self, paused: Collection[TopicPartition]) -> dict[TopicPartition, Fetched]:
        consumer, assignment = self._consumer, self._assignment
        wanted = consumer.assignment() - set(paused)
        # No partitions at all would mean every partition.
        records = await consumer.getmany(*wanted or [TopicPartition("", 0)], timeout_ms=POLL_SECONDS * 1000)
        if assignment is None or assignment is not consumer._subscription.subscription.assignment:
            raise Rebalanced
        states = {partition: assignment.state_value(partition) for partition in wanted}
        return {
            partition: Fetched(records.get(partition, ()), state.position, max(state.lso - state.position, 0))
            for partition, state in states.items()
            # Until the broker has answered a fetch, the position is only what was asked for.
            if state.has_valid_position and state.lso is not None
        }

    async def first_offsets(self, partitions: Sequence[TopicPartition]) -> Mapping[TopicPartition, int]:
        return dict(await self._consumer.beginning_offsets(partitions))

    async def commit(self, offsets: Mapping[TopicPartition, int]) -> None:
        """Only for Kafka's own tools to show the lag by. Nothing is read from these offsets."""
        with suppress(KafkaError):
            await self._consumer.commit(dict(offsets))


class _BackgroundThread(driver.AIOKafkaConsumerThread.Worker):  # type: ignore[misc]
    """It may be connecting to a broker that is silent, which must not hold up the exit."""

    def start(self) -> None:
        self.daemon = True
        super().start()


OnThread = Callable[..., Awaitable[Any]]
Step = Callable[[Reader, OnThread], Awaitable[None]]


def create_app(cluster: Cluster, group: str, topics: Sequence[str], step: Step) -> Any:
    """The app calls `step` over and over, once it has joined the group."""

    class Thread(driver.AIOKafkaConsumerThread):  # type: ignore[misc]
        Worker = _BackgroundThread

        async def on_thread_stop(self) -> None:
            # Without a goodbye, the group drops this member when its session ends.
            await asyncio.wait([asyncio.ensure_future(super().on_thread_stop())], timeout=LEAVE_SECONDS)

        def _create_worker_consumer(self, _transport: Any) -> Any:
            # Faust's own reads uncommitted records.
            consumer = AIOKafkaConsumer(
                **cluster.options,
                group_id=group,
                enable_auto_commit=False,
                auto_offset_reset="earliest",
                isolation_level="read_committed",
                fetch_max_wait_ms=int(POLL_SECONDS * 1000),
                fetch_max_bytes=16 << 20,
                session_timeout_ms=SESSION_MS,
                heartbeat_interval_ms=SESSION_MS // 10,
                metadata_max_age_ms=5000,
            )
            self.reader = Reader(consumer)
            return consumer

    class Consumer(driver.Consumer):  # type: ignore[misc]
        def _new_consumer_thread(self) -> Thread:
            return Thread(self, loop=self.loop, beacon=self.beacon)

        async def getmany(self, timeout: float) -> AsyncIterator[Any]:  # noqa: ASYNC109 (Faust's signature)
            await step(self._thread.reader, self._thread.call_thread)
            for nothing in list[Any]():
                yield nothing

        async def seek_to_committed(self) -> dict[Any, int]:
            return {}

        def verify_event_path(self, now: float, tp: Any) -> None:
            """Faust would report that no event reaches the agent."""

    class Transport(driver.Transport):  # type: ignore[misc]
        pass

    class App(faust.App):  # type: ignore[misc]
        class BootStrategy(faust.App.BootStrategy):  # type: ignore[misc]
            enable_kafka_producer = False

        def _new_transport(self) -> Transport:
            return Transport(self.conf.broker_consumer, self, loop=self.loop)

        def _create_directories(self) -> None:
            """There are no tables to store."""

    Transport.Consumer = Consumer
    app = App(
        group,
        broker=[f"kafka://{broker}" for broker in cluster.brokers.split(",")],
        datadir=tempfile.gettempdir(),
        web_enabled=False,
        topic_disable_leader=True,
        topic_allow_declare=False,
        stream_recovery_delay=0,
    )

    async def subscription(stream: Any) -> None:
        """Faust subscribes to the topics that an agent reads."""
        async for _ in stream:
            pass

    app.agent(app.topic(*topics))(subscription)
    return app
