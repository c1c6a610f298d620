"""Apache Kafka on loopback, and plain clients for it."""

import asyncio
import os
import socket
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import KafkaError

from tests.support.data import missing, program
from tests.support.servers import Process, free_port

ROOT = Path(__file__).parents[2]
SCRIPT = [sys.executable, str(ROOT / "scripts/kafka.py")]


def require_kafka():
    program("java")
    if (fetched := subprocess.run([*SCRIPT, "fetch"], capture_output=True, text=True)).returncode:
        missing(f"Kafka cannot be fetched: {fetched.stderr.strip().rpartition(os.linesep)[2]}")


class Kafka(Process):
    """`listeners` maps further listeners' names, which are also their protocols, to ports."""

    def __init__(self, folder, settings=(), listeners=None, port=None):
        self.port, controller = port or free_port(), free_port()
        self.address = f"127.0.0.1:{self.port}"
        ports = {"PLAINTEXT": self.port, "CONTROLLER": controller} | (listeners or {})
        settings = {
            "listeners": ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items()),
            **dict(settings),
        }
        flags = [f"--set={key}={value}" for key, value in settings.items()]
        super().__init__([*SCRIPT, "serve", "--port", self.port, "--controller-port", controller, *flags], folder)

    def is_ready(self):
        socket.create_connection(("127.0.0.1", self.port)).close()
        return bool(self.admin(lambda admin: admin.describe_cluster())["brokers"])

    def tool(self, name, *arguments, **options):
        command = [*SCRIPT, name, "--bootstrap-server", self.address, *map(str, arguments)]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=120, **options).stdout

    def admin(self, request):
        async def ask():
            admin = AIOKafkaAdminClient(bootstrap_servers=self.address)
            try:
                await admin.start()
                return await request(admin)
            finally:
                await admin.close()

        return asyncio.run(ask())

    def create(self, topic, partitions=1, settings=None):
        answer = self.admin(lambda admin: admin.create_topics([NewTopic(topic, partitions, 1, None, settings)]))
        assert not any(code for _, code, *_ in answer.topic_errors), answer
        return topic

    @asynccontextmanager
    async def producer(self, **options):
        defaults = {"enable_idempotence": True, "max_batch_size": 1 << 18}
        async with AIOKafkaProducer(bootstrap_servers=self.address, **defaults | options) as ready:
            yield ready

    def produce(self, topic, values, partitions=(0,), **options):
        async def connected():
            async with self.producer(**options) as producer:
                await send(producer, topic, values, partitions)

        asyncio.run(connected())

    def records(self, topic, partition=0):
        return records_of(self.address, topic, partition)

    def members(self, group):
        """How many members the group has, once it is stable."""
        try:
            (answer,) = self.admin(lambda admin: admin.describe_consumer_groups([group]))
        except KafkaError:
            return 0
        _, _, state, _, _, members, *_ = answer.groups[0]
        return len(members) if state == "Stable" else 0


def records_of(brokers, topic, partition=0):
    """All that is committed."""

    async def read():
        place, found = TopicPartition(topic, partition), []
        async with AIOKafkaConsumer(bootstrap_servers=brokers, isolation_level="read_committed") as consumer:
            consumer.assign([place])
            await consumer.seek_to_beginning()
            end = (await consumer.end_offsets([place]))[place]
            while await consumer.position(place) < end:
                found += (await consumer.getmany(timeout_ms=100)).get(place, ())
        return found

    return asyncio.run(read())


async def send(producer, topic, values, partitions):
    """Deals the values out to the partitions, a record each."""
    shares = ((values[at :: len(partitions)], partition) for at, partition in enumerate(partitions))
    await asyncio.gather(*(_send(producer, topic, *share) for share in shares))


async def _send(producer, topic, values, partition):
    batch = producer.create_batch()
    for value in values:
        while batch.append(key=None, value=value, timestamp=None) is None:
            await (await producer.send_batch(batch, topic, partition=partition))
            batch = producer.create_batch()
    if batch.record_count():
        await (await producer.send_batch(batch, topic, partition=partition))
