"""From Kafka to published rules, a standby's takeover, and the memory that sizing goes by."""

import asyncio
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager

import msgspec
import psutil

from benchmarks.live import SUPPORT, remined
from benchmarks.measure import Row, duration, rate, times
from benchmarks.workloads import bodies, post, retail_like, warm_daemon
from tests.support.kafka import ROOT, Kafka, send
from tests.support.servers import Daemon, Redis, clean_environment, eventually

PARTITIONS = 6


def kafka(total=2 * 10**6):
    """The records become visible all at once, when their transaction commits. One process ingests, mines and relays."""
    baskets = retail_like(total)
    records = [msgspec.json.encode({"id": f"s12-{at:09}", "items": items}) for at, items in enumerate(baskets)]

    async def release(broker):
        async with broker.producer(transactional_id="tills", transaction_timeout_ms=600_000) as producer:
            await producer.begin_transaction()
            await send(producer, "baskets", records, range(PARTITIONS))
            started = time.perf_counter()
            await producer.commit_transaction()
            return started

    with tempfile.TemporaryDirectory() as folder, Kafka(folder) as broker:
        flags = ("--kafka", broker.address, "--topic", broker.create("baskets", PARTITIONS), "--min-support", SUPPORT)
        with warm_daemon(*flags, "--window", total) as daemon:
            eventually(lambda: broker.members("streamarm"))
            started = asyncio.run(release(broker))
            eventually(lambda: daemon.get("status", wait=False)["baskets"] == total, 600)
            seconds, rules = time.perf_counter() - started, daemon.rules()
        peer = [sys.executable, "-m", "benchmarks.stock_faust", broker.address, "baskets", str(total // 10)]
        env = clean_environment({"PYTHONPATH": str(ROOT)})
        stock = 10 * float(
            subprocess.run(peer, cwd=folder, env=env, capture_output=True, check=True).stdout.split()[-1]
        )
    remined(baskets, rules)
    beside = f"idle Faust agent {rate(total, stock)}"
    yield Row("Kafka to published rules, one worker", rate(total, seconds), beside, times(stock / seconds), "15x")


@contextmanager
def filled(baskets, miners):
    """Redis, a process for ingest and queries, and miners that have a checkpoint of all `baskets`."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        redis = stack.enter_context(Redis(folder))
        flags = ("--redis", redis.url, "--window", len(baskets), "--min-support", SUPPORT, "--checkpoint-every", "2s")
        mining = [stack.enter_context(Daemon(folder, *flags, "--role", "miner")) for _ in range(miners)]
        front = stack.enter_context(Daemon(folder, *flags, "--role", "ingest", "--role", "api"))
        for body in bodies(baskets):
            post(front, body)
        eventually(lambda: front.get("status")["checkpoint"] == len(baskets), 600)
        yield redis, front, mining


def standby(size=10**6):
    baskets = retail_like(size + 1000)
    with filled(baskets[:size], miners=2) as (_, front, (leader, _)):
        started = time.perf_counter()
        leader.kill()
        post(front, *bodies(baskets[size:], first_id=size))
        front.get("status")
        seconds, rules = time.perf_counter() - started, front.rules()
    remined(baskets[-size:], rules)
    yield Row(f"Miner killed to standby's version, window {size:,}", duration(seconds), target="15 s")


def footprint(size=10**6):
    """What each further basket costs is the difference between a window and one three times as long."""

    def used(total):
        with filled(retail_like(total), miners=1) as (redis, _, (miner,)):
            log = redis.client.memory_usage("streamarm:log:blocks", samples=0)
            return log, redis.client.info("memory")["used_memory"], psutil.Process(miner.process.pid).memory_info().rss

    (log, stored, resident), (more_log, _, more_resident) = used(size), used(3 * size)
    for what, base, growth in (("Redis", stored, more_log - log), ("Miner", resident, more_resident - resident)):
        ours = f"{base / 1e6:,.0f} MB at {size:,}, then {growth / (2 * size):.0f} B a basket"
        yield Row(f"{what} memory, ten items and an id in a basket", ours)
