"""A Faust app that hands over whole fetches, from offsets that its caller keeps.

This is the only file that reaches into Faust's private parts, which is why Faust is pinned.
"""

import asyncio
import logging
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any

import faust
from aiokafka import AIOKafkaConsumer
from faust.transport.drivers import aiokafka as driver

from streamarm.kafka.cluster import Cluster
from streamarm.kafka.reader import POLL_SECONDS, Reader

SESSION_MS = 10_000
LEAVE_SECONDS, STOP_SECONDS = 3, 5

# Faust logs each step of a service's life under the name of the module that defines its class.
logging.getLogger(__name__).setLevel(logging.CRITICAL)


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
