import asyncio
import json
import sys
import time
from pathlib import Path

import msgpack
import pytest
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete

from streamarm.cli.run import run, settings_of
from streamarm.roles.ingest import kafka_source, kafka_worker
from streamarm.store.connection import Store
from streamarm.store.keys import Keys
from tests.cluster.conftest import as_records, reach
from tests.support import data
from tests.support.kafka import ROOT
from tests.support.servers import Daemon, Process, eventually

pytestmark = pytest.mark.kafka


@pytest.fixture(scope="module")
def shared(kafka, tmp_path_factory):
    """One daemon on two topics and on a third that does not exist yet."""
    topics = f"{kafka.create('north', 3)},{kafka.create('south')},later"
    flags = ("--kafka", kafka.address, "--topic", topics, "--prefix", "shared", "--min-count", "1")
    with Daemon(tmp_path_factory.mktemp("daemon"), *flags) as daemon:
        yield daemon
    assert "Traceback" not in daemon.log, daemon.log


def count_of(daemon, product):
    return daemon.itemsets().get((product,), 0)


def settled(kafka, daemon, topic, product):
    """The product's count, once a record behind all others of partition 0 has been counted."""
    kafka.produce(topic, as_records([[last := f"{product}-{time.time_ns()}"]]))
    eventually(lambda: count_of(daemon, last))
    return count_of(daemon, product)


@pytest.mark.parametrize("codec", [None, "gzip", "snappy", "lz4", "zstd"])
def test_json_and_msgpack_on_several_topics_in_each_compression(kafka, shared, name, codec):
    values = [*as_records([[name]] * 30), *[msgpack.packb({"items": [name]})] * 30]
    kafka.produce("north", values, range(3), compression_type=codec)
    kafka.produce("south", values, compression_type=codec)
    eventually(lambda: count_of(shared, name) == 120)
    assert settled(kafka, shared, "north", name) == 120


def test_only_committed_transactions_count(kafka, shared, name):
    async def trade():
        async with kafka.producer(transactional_id=name) as producer:
            for total, end in ((1, producer.commit_transaction), (2, producer.abort_transaction)) * 2:
                await producer.begin_transaction()
                for value in as_records([[name]] * total):
                    await producer.send_and_wait("south", value)
                await end()

    asyncio.run(trade())
    assert settled(kafka, shared, "south", name) == 2
    assert shared.get("status")["kafka_lost"] == 0


def test_bad_records_become_dead_letters_and_tombstones_are_passed_over(kafka, shared, name):
    kafka.produce("south", [b"not json", None, *as_records([[name]]), b"", b'{"id": 3}'])
    assert settled(kafka, shared, "south", name) == 1
    letters = shared.http.get("/v1/dead-letters").json()["dead_letters"]
    assert [letter["data"] for letter in letters] == ["not json", "", '{"id":3}']
    assert {letter["source"] for letter in letters} == {"kafka south:0"}


def test_a_missing_topic_is_waited_for(kafka, shared, name):
    eventually(lambda: "no topic later" in shared.log)
    assert "streamarm_kafka_up 0.0" in shared.http.get("/metrics").text
    settled(kafka, shared, "south", name)
    kafka.produce(kafka.create("later", 2), as_records([[name]] * 4), range(2))
    eventually(lambda: count_of(shared, name) == 4)
    eventually(lambda: "streamarm_kafka_up 1.0" in shared.http.get("/metrics").text)


def test_kafkas_own_tools_see_the_groups_progress(kafka, shared, name):
    settled(kafka, shared, "south", name)
    end = kafka.records("south")[-1].offset + 1
    offsets = lambda: kafka.admin(lambda admin: admin.list_consumer_group_offsets("shared"))  # noqa: E731
    eventually(lambda: offsets()[TopicPartition("south", 0)].offset == end, ignoring=(KeyError,))


def test_retention_is_a_loss_but_compaction_is_not(kafka, start_on_kafka, name):
    baskets, settings = data.shop(100), {"segment.ms": "50", "min.cleanable.dirty.ratio": "0"}
    compacted = kafka.create(f"{name}-compacted", 1, settings | {"cleanup.policy": "compact"})
    kafka.produce(kafka.create(name, 2), as_records(baskets[:20]))
    daemon = start_on_kafka("--topic", compacted)
    reach(daemon, 20)
    daemon.stop()

    async def overwrite(keys):
        async with kafka.producer() as producer:
            for key in keys:
                await producer.send_and_wait(compacted, *as_records([["kept"]]), key=key)
                await asyncio.sleep(0.1)

    asyncio.run(overwrite([b"a", b"a", b"a", b"b"]))
    eventually(lambda: len(kafka.records(compacted)) == 2)
    kafka.produce(name, as_records(baskets[20:]), (0, 1))
    doomed = {TopicPartition(name, 0): RecordsToDelete(30), TopicPartition(name, 1): RecordsToDelete(5)}
    kafka.admin(lambda admin: admin.delete_records(doomed))
    assert reach(daemon.start(), 87)["kafka_lost"] == 15
    daemon.assert_exact([*baskets[:20], *baskets[40::2], *baskets[31::2], ["kept"], ["kept"]])
    assert "streamarm_kafka_lost_records_total 15.0" in daemon.http.get("/metrics").text
    assert f"deleted 10 records of {name}:0" in daemon.log


def test_history_that_was_gone_at_the_start_is_no_loss_and_a_new_topic_is_read_whole(kafka, start_on_kafka, name):
    baskets = data.shop(60)
    kafka.produce(kafka.create(name), as_records(baskets[:50]))
    kafka.admin(lambda admin: admin.delete_records({TopicPartition(name, 0): RecordsToDelete(10)}))
    daemon = start_on_kafka()
    reach(daemon, 40)
    kafka.admin(lambda admin: admin.delete_topics([name]))
    kafka.produce(eventually(lambda: kafka.create(name), ignoring=(AssertionError,)), as_records(baskets[50:]))
    assert reach(daemon, 50)["kafka_lost"] == 0
    daemon.assert_exact(baskets[10:])


def test_a_backlog_is_read_in_step_so_that_a_window_holds_every_store(kafka, start_on_kafka, name):
    """The busy store's hours take many more fetches than the quiet store's."""
    start, hours = time.time() - 86_400, 20

    def sales(store, total):
        stamps = (start + 3600 * hours * number / total for number in range(total))
        return [json.dumps({"ts": ts, "items": [store], "note": "x" * 1000}).encode() for ts in stamps]

    kafka.produce(kafka.create(name, 2), sales("busy", 20_000), [0])
    kafka.produce(name, sales("quiet", 5000), [1])
    daemon = start_on_kafka("--window", "5000")
    reach(daemon, 25_000)
    assert count_of(daemon, "quiet") > 500


def test_faust_runs_the_worker_and_shares_the_partitions(kafka, redis_server, start_on_kafka, running, tmp_path, name):
    baskets = data.shop(900)
    kafka.produce(kafka.create(name, 4), as_records(baskets[:300]), range(4))
    daemon = start_on_kafka("--redis", redis_server.url)
    settings = {"KAFKA": kafka.address, "TOPIC": name, "PREFIX": name, "REDIS": redis_server.url}
    env = {f"STREAMARM_{key}": value for key, value in settings.items()} | {"PYTHONPATH": str(ROOT)}
    command = [Path(sys.executable).with_name("faust"), "-A", "workers.ingest", "worker"]
    worker = running(Process(command, tmp_path, env))
    eventually(lambda: kafka.members(name) == 2 or not worker.is_running)
    assert worker.is_running, worker.log
    reach(daemon, 300)
    kafka.produce(name, as_records(baskets[300:600]), range(4))
    reach(daemon, 600)
    accepted = daemon.http.get("/metrics").text.partition('accepted_total{source="kafka"} ')[2].split()[0]
    assert 150 <= float(accepted) <= 450
    worker.stop()
    kafka.produce(name, as_records(baskets[600:]), range(4))
    reach(daemon, 900)
    daemon.assert_exact(baskets)
    assert "Traceback" not in worker.log, worker.log

    redis_server.client.flushall()
    reach(daemon, 900)
    daemon.assert_exact(baskets)


def test_a_feed_maps_its_own_topic(kafka, start_on_kafka, tmp_path, name):
    (tmp_path / "streamarm.toml").write_text(f'[feeds.till]\ntopics = ["{name}-till"]\nlines = "lines"\nitem = "sku"\n')
    kafka.produce(kafka.create(name), as_records([["tea"]]))
    kafka.produce(kafka.create(f"{name}-till"), [b'{"lines": [{"sku": "tea"}, {"sku": "jam"}]}'])
    daemon = start_on_kafka("--min-count", "1")
    reach(daemon, 2)
    daemon.assert_exact([["tea"], ["tea", "jam"]])


def test_a_crash_inside_faust_starts_the_worker_over(kafka, redis_server, name, monkeypatch, caplog):
    kafka.produce(kafka.create(name), as_records(data.shop(50)))
    flags = ["--kafka", kafka.address, "--topic", name, "--prefix", name]
    settings, log_deliveries = settings_of(run.make_context("run", flags).params), kafka_source.log_deliveries

    async def crash_once(*arguments):
        monkeypatch.undo()
        await log_deliveries(*arguments)
        await asyncio.to_thread(kafka.produce, name, as_records(data.shop(50)))
        raise RuntimeError("a fault")

    async def consume():
        async with Store(redis_server.url, Keys(name)).async_client() as client:
            task = asyncio.create_task(kafka_worker.consume_kafka(settings, client))
            await asyncio.to_thread(eventually, lambda: redis_server.client.hget(f"{name}:log", "end") == b"100")
            task.cancel()
            await asyncio.wait([task])

    monkeypatch.setattr(kafka_source, "log_deliveries", crash_once)
    asyncio.run(consume())
    assert "starts over: RuntimeError('a fault')" in caplog.text
