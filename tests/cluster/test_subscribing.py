import asyncio
import json
import signal
import sys

import httpx
import pytest
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete

import streamarm
from streamarm.kafka.cluster import Cluster
from streamarm.publish.reader import ViewReader
from streamarm.publish.wire import MAX_PART_BYTES
from streamarm.roles.miner import kafka_relay
from streamarm.store.connection import Store
from streamarm.store.keys import Keys
from tests.cluster.conftest import assert_in_step, assert_no_gap
from tests.support import data, oracle
from tests.support.kafka import ROOT
from tests.support.servers import Process, eventually, free_port

FLAGS = ("--window", "200", "--min-count", "2")


def labels(kafka, topic):
    return [json.loads(record.value) for record in kafka.records(topic)]


def await_topic(kafka, topic):
    eventually(lambda: topic in kafka.admin(lambda admin: admin.list_topics()))


def trade(daemon, seeds):
    for seed in seeds:
        daemon.post(data.shop(100, seed))
        daemon.get("status")


@pytest.mark.kafka
def test_each_transport_follows_across_crashes_without_a_gap(kafka, redis_server, start_on_kafka, follow, name):
    daemon = start_on_kafka("--redis", redis_server.url, *FLAGS)
    await_topic(kafka, f"{name}.rules")
    urls = (daemon.url, redis_server.url, f"kafka://{kafka.address}")
    subscribers = [follow(url, prefix=name) for url in urls]
    selections = [follow(url, prefix=name, consequent="p0", sort="lift", limit=5) for url in urls]
    eventually(lambda: all(subscribers + selections))
    trade(daemon, range(4))
    daemon.kill()
    trade(daemon.start(), range(4, 8))
    redis_server.kill()
    redis_server.start()
    trade(daemon, range(8, 12))
    for updates in subscribers:
        assert_in_step(updates, daemon)
        assert_no_gap(updates)
        assert [update.type for update in updates] == ["snapshot", *["delta"] * 12]
    for updates in selections:
        answer = daemon.get("rules", consequent="p0", sort="lift", limit=5)
        eventually(lambda: updates[-1].version == answer["version"])  # noqa: B023
        assert oracle.as_rules(updates[-1].rules) == oracle.as_rules(answer["rules"])
    assert [label["version"] for label in labels(kafka, f"{name}.rules")] == list(range(1, 14))

    redis_server.client.flushall()
    trade(daemon, [12])
    for updates in subscribers:
        assert_in_step(updates, daemon)


@pytest.mark.kafka
def test_the_topic_alone_gives_rules_too_large_for_a_record(kafka, start_redis, start_on_kafka, follow, name):
    server, topic = start_redis("--maxmemory", "256mb"), f"{name}.rules"
    (server.folder / "views.toml").write_text("[views.small]\nwindow = 10\nmax_length = 2\n")
    daemon = start_on_kafka("--redis", server.url, "--config", server.folder / "views.toml", "--min-count", "5")
    await_topic(kafka, topic)
    for _ in range(3):
        daemon.post([[f"{'long name ' * 5}{number}" for number in range(8)]] * 5)
        version = daemon.get("status")["version"]
    eventually(
        lambda: (
            [(label["version"], label["part"] == label["parts"]) for label in labels(kafka, topic)][-1:]
            == [(version, True)]
        )
    )
    records = kafka.records(topic)
    assert max(len(record.value) for record in records) < MAX_PART_BYTES + 2000
    start = int(dict(records[-1].headers)["snapshot_offset"])
    first = next(json.loads(record.value) for record in records if record.offset == start)
    assert (first["type"], first["part"]) == ("snapshot", 1)
    assert first["parts"] > 2
    kafka.admin(lambda admin: admin.delete_records({TopicPartition(topic, 0): RecordsToDelete(start)}))
    await_topic(kafka, f"{topic}.small")
    assert_in_step(follow(f"kafka://{kafka.address}/{topic}", view="small"), daemon, view="small")
    expected = daemon.rules()
    daemon.stop(), server.stop()
    update = next(
        update for update in streamarm.subscribe(f"kafka://{kafka.address}/{topic}") if update.version == version
    )
    assert oracle.as_rules(update.rules) == expected


@pytest.mark.kafka
def test_updates_wait_in_redis_while_kafka_is_away(kafka, start_on_kafka, follow, name):
    daemon = start_on_kafka(*FLAGS)
    await_topic(kafka, f"{name}.rules")
    updates = follow(f"kafka://{kafka.address}", prefix=name)
    eventually(lambda: updates)
    kafka.process.send_signal(signal.SIGSTOP)
    try:
        trade(daemon, range(5))
    finally:
        kafka.process.send_signal(signal.SIGCONT)
    assert_in_step(updates, daemon)
    assert_no_gap(updates)


@pytest.mark.kafka
def test_a_topic_that_was_left_behind_goes_on_with_a_snapshot(
    kafka, start_redis, start_daemon, follow, name, monkeypatch
):
    server, topic = start_redis("--maxmemory", "6mb"), kafka.create(name)
    daemon, cluster = start_daemon("--redis", server.url, *FLAGS), Cluster.parse(kafka.address)
    updates = follow(f"kafka://{kafka.address}/{topic}")

    def relay_until(condition):
        async def relay():
            async with Store(server.url, Keys()).async_client() as client:
                reader = ViewReader(client, Keys(), "default")
                task = asyncio.create_task(kafka_relay.relay(cluster, topic, reader, lambda: True))
                await asyncio.to_thread(eventually, condition)
                while task.cancel():
                    await asyncio.wait([task], timeout=0.1)

        asyncio.run(relay())

    relay_until(lambda: updates)
    trade(daemon, range(40))
    relay_until(lambda: updates[-1].version == 41)
    assert (updates[1].type, updates[1].version > 2) == ("snapshot", True)
    assert_in_step(updates, daemon)

    monkeypatch.setattr(kafka_relay, "SNAPSHOT_SECONDS", 0)
    before = len(labels(kafka, topic))
    relay_until(lambda: len(labels(kafka, topic)) > before + 1)
    assert [labels(kafka, topic)[-1][key] for key in ("type", "version")] == ["snapshot", 41]


def test_a_slow_subscriber_gets_a_snapshot_and_what_changed_since_its_last_update(start_redis, start_daemon):
    server = start_redis("--maxmemory", "6mb")
    daemon = start_daemon("--redis", server.url, *FLAGS)
    trade(daemon, [0])
    source = iter(streamarm.subscribe(server.url))
    updates = [next(source)]
    trade(daemon, range(1, 40))
    while updates[-1].version < daemon.get("status")["version"]:
        updates.append(next(source))
    assert [update.type for update in updates].count("snapshot") == 2
    assert len(updates) < 40
    assert_in_step(updates, daemon)

    async def as_in_a_notebook():
        with streamarm.subscribe(daemon.url) as blocking:
            async with streamarm.subscribe(server.url) as awaited:
                assert next(blocking).version == updates[-1].version
                assert (await anext(awaited)).type == "snapshot"
        assert (next(blocking, None), await anext(awaited, None)) == (None, None)

    asyncio.run(as_in_a_notebook())
    for url in (server.url, daemon.url):
        with pytest.raises(streamarm.StreamarmError, match="the views are default"):
            next(iter(streamarm.subscribe(url, view="weekly")))


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("ftp://{}", "starts with"),
        ("http://till:hunter2@{}", "cannot reach"),
        ("redis://:hunter2@{}", "cannot use Redis"),
        ("redis://:/hunter2@{}", "percent-encoded"),
        ("redis://:hunter2/x@{}", "percent-encoded"),
        ("redis+sentinel://:hunter2@{}", "SERVICE"),
        ("redis+sentinel://{}/shop?sentinel_password=hunter2", "cannot use Redis"),
        ("kafka://till:hunter2@{}", "cannot use Kafka"),
        ("kafka://till:1/hunter2@{}", "percent-encoded"),
        ("kafka://{}?sasl=hunter", "sasl"),
        ("kafka://{}?ca_file=missing.pem", "ca_file"),
    ],
)
def test_a_bad_address_is_one_error_without_the_password(url, cause):
    with pytest.raises(streamarm.StreamarmError, match=cause) as caught:
        next(iter(streamarm.subscribe(url.format(f"127.0.0.1:{free_port()}"))))
    assert "hunter2" not in str(caught.value)


@pytest.mark.kafka
def test_the_examples(kafka, start_on_kafka, running, tmp_path, name):
    kafka.create(name, 2)
    daemon, port = start_on_kafka("--rules-topic", f"{name}-offers"), free_port()
    await_topic(kafka, f"{name}-offers")
    source = f"kafka://{kafka.address}/{name}-offers"
    service = running(Process([sys.executable, ROOT / "examples/offers.py", source, "--port", port], tmp_path))
    command = [sys.executable, ROOT / "examples/till.py", kafka.address, name, "--sales", 400, "--rate", 10_000]
    till = running(Process(command, tmp_path))
    assert till.process.wait(120) == 0, till.log

    def offers():
        assert service.is_running, service.log
        return httpx.get(f"http://127.0.0.1:{port}/offers?item=cereal", trust_env=False, timeout=60).json()

    eventually(lambda: offers()["baskets"] == 400, ignoring=(httpx.TransportError,))
    daemon.stop()
    assert "milk" in offers()["offers"]
