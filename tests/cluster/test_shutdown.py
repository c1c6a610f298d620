import signal
import subprocess
import sys
import threading

import pytest

from tests.cluster.conftest import as_records, reach
from tests.support.kafka import Kafka
from tests.support.servers import eventually

pytestmark = [pytest.mark.kafka, pytest.mark.usefixtures("kafka")]


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    """Its own, because these tests freeze it."""
    with Kafka(tmp_path_factory.mktemp("kafka")) as own:
        yield own


@pytest.fixture
def worker(broker, start_on_kafka, name):
    broker.produce(broker.create(name), as_records([["tea", "milk"]] * 20))
    reach(daemon := start_on_kafka(address=broker.address), 20)
    eventually(lambda: broker.members(name) == 1)
    return daemon


def assert_stops_quietly(daemon):
    before = len(daemon.log)
    assert daemon.stop() == 0
    said = [line for line in daemon.log[before:].splitlines() if " WARNING " not in line]
    assert [line.partition(" INFO ")[2] for line in said] == ["stopped"], daemon.log


@pytest.mark.parametrize("seconds", [0, 1.5])
def test_a_worker_waits_for_a_slow_broker_and_leaves_its_group(broker, worker, name, seconds):
    broker.process.send_signal(signal.SIGSTOP)
    threading.Timer(seconds, broker.process.send_signal, [signal.SIGCONT]).start()
    assert_stops_quietly(worker)
    assert broker.members(name) == 0


def test_a_worker_stops_while_its_broker_is_frozen(broker, worker):
    broker.process.send_signal(signal.SIGSTOP)
    try:
        assert_stops_quietly(worker)
    finally:
        broker.process.send_signal(signal.SIGCONT)


def test_a_worker_stops_while_its_broker_is_down(broker, worker):
    broker.kill()
    try:
        assert_stops_quietly(worker)
    finally:
        broker.start()


@pytest.mark.parametrize("number", [signal.SIGCONT, signal.SIGSTOP], ids=["answers", "frozen"])
def test_a_worker_stops_while_it_joins_its_group(broker, start_on_kafka, name, number):
    broker.create(name)
    daemon = start_on_kafka(address=broker.address)
    broker.process.send_signal(number)
    try:
        assert_stops_quietly(daemon)
    finally:
        broker.process.send_signal(signal.SIGCONT)


def test_a_connection_that_a_cancelled_start_drops_is_no_error(broker):
    code = f"""
import asyncio, gc
from aiokafka.conn import create_conn
from streamarm.roles.logs import configure

async def drop():
    print((await create_conn("127.0.0.1", {broker.port})).connected())
    gc.collect()

configure("text")
asyncio.run(drop())
"""
    finished = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert (finished.stdout, finished.stderr) == ("True\n", "")
