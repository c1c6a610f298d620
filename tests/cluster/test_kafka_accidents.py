"""Topics that were cleaned, misread or created again."""

import asyncio
import json

import pytest
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError

from tests.cluster.conftest import as_records, reach
from tests.support.commands import run
from tests.support.servers import eventually

pytestmark = pytest.mark.kafka


def test_the_empty_batches_of_a_compacted_transactional_topic_are_passed(kafka, start_on_kafka, name):
    settings = {"cleanup.policy": "compact", "delete.retention.ms": "100", "segment.ms": "300"}
    kafka.create(name, 1, settings | {"min.cleanable.dirty.ratio": "0.01"})

    async def trade():
        """A marker that starts its producer's epoch is left empty. Fencing makes one, as Java's commits do."""
        async with kafka.producer(transactional_id=name) as producer:
            await producer.begin_transaction()
            await producer.send_and_wait(name, as_records([["old"]])[0], b"key")
            async with kafka.producer(transactional_id=name):
                pass

    async def breaks_a_plain_consumer():
        async with kafka.producer() as producer:
            await producer.send_and_wait(name, as_records([["filler"]])[0], b"key")
        async with AIOKafkaConsumer(bootstrap_servers=kafka.address, isolation_level="read_committed") as consumer:
            consumer.assign([TopicPartition(name, 0)])
            await consumer.seek_to_beginning()
            try:
                await consumer.getmany(timeout_ms=500)
            except KafkaError:
                return True
        return await asyncio.sleep(0.3)

    asyncio.run(trade())
    eventually(lambda: asyncio.run(breaks_a_plain_consumer()))
    daemon = start_on_kafka("--min-count", "1")
    eventually(lambda: ("filler",) in daemon.itemsets())
    assert "stuck" not in daemon.log


def test_a_topic_is_read_again_once_its_mapping_is_right(kafka, start_daemon, tmp_path, name):
    def start(item):
        mapping = f'[feeds.till]\ntopics = ["{name}"]\nlines = "lines"\nitem = "{item}"\n'
        (tmp_path / "streamarm.toml").write_text(mapping)
        return start_daemon("--kafka", kafka.address, "--prefix", name, "--min-count", "1")

    orders = [{"lines": [{"sku": "tea"} | ({"plu": "tea"} if number % 10 == 0 else {})]} for number in range(200)]
    kafka.produce(kafka.create(name, 2), [json.dumps(order).encode() for order in orders], range(2))
    daemon = start("plu")
    eventually(lambda: len(daemon.http.get("/v1/dead-letters", params={"limit": 1000}).json()["dead_letters"]) == 180)
    daemon.stop()

    daemon = start("sku")
    assert "0 records will be read again" in run("reread", name, "--from", "2200-01-01", "--url", daemon.url).err
    assert "18 records will be read again" in run("reread", name, "--offset", 90, "--url", daemon.url).err
    reach(daemon, 38)
    assert "162 records will be read again" in run("reread", name, "--from", "2020-01-01", "--url", daemon.url).err
    reach(daemon, 200)
    assert "0 records will be read again; 200 left alone" in run("reread", name, "--url", daemon.url).err
    assert daemon.itemsets() == {("tea",): 200}
    run("erase", "--from", "2020-01-01", "--yes", "--url", daemon.url)
    assert "200 records will be read again" in run("reread", name, "--all", "--yes", "--url", daemon.url).err
    eventually(lambda: daemon.get("status")["position"] == 400)
    assert daemon.itemsets() == {("tea",): 200}
    assert "does not read" in run("reread", "another", "--url", daemon.url).error


def test_a_topic_that_is_created_again_is_read_from_its_start(kafka, start_on_kafka, name):
    kafka.produce(kafka.create(name), as_records([["old"]] * 5))
    daemon = start_on_kafka("--min-count", "1")
    reach(daemon, 5)
    daemon.stop()
    kafka.admin(lambda admin: admin.delete_topics([name]))
    eventually(lambda: kafka.create(name), ignoring=(AssertionError,))
    kafka.produce(name, as_records([["new"]] * 20))
    reach(daemon.start(), 25)
    assert daemon.itemsets() == {("old",): 5, ("new",): 20}
    assert "has been created again" in daemon.log
