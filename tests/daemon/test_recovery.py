import asyncio
import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import msgspec
import numpy as np
import psutil
import pytest

from streamarm.events.building import block_of_events
from streamarm.events.event import Event
from streamarm.log.appending import Claim, LogWriter
from streamarm.log.schema import pack_block
from streamarm.models.schema import Checkpoint, pack_candidates, unpack_candidates
from streamarm.store.connection import Store
from streamarm.store.keys import Keys
from streamarm.store.packing import pack, unpack
from streamarm.times import DAY_US, now_us, timestamp
from streamarm.views.vocabulary import Vocabulary
from tests.support import data
from tests.support.servers import eventually


def embedded_pid(daemon):
    return int((daemon.folder / "streamarm-data/redis.pid").read_text())


def test_kills_under_load_lose_nothing_and_double_nothing(start_daemon):
    daemon = start_daemon("--window", "all", "--checkpoint-every", "200ms", "--full-pass-every", "500ms")
    chance, is_done, sent = random.Random(1), False, []

    def till(name):
        number = 0
        while not is_done:
            batch = data.shop(20, number := number + 1)
            headers = {"Idempotency-Key": f"{name}-{number}"}
            eventually(lambda: daemon.post(batch, headers=headers), ignoring=(httpx.HTTPError,))  # noqa: B023
            sent.extend(batch)

    with ThreadPoolExecutor() as pool:
        tills = [pool.submit(till, name) for name in "ab"]
        try:
            for victim in ("redis", "daemon", "both", "redis", "daemon"):
                before = len(sent)
                eventually(lambda: len(sent) > before + 200)  # noqa: B023
                time.sleep(chance.random() / 2)
                if victim != "daemon":
                    os.kill(embedded_pid(daemon), signal.SIGKILL)
                if victim != "redis":
                    daemon.kill()
                    daemon.start()
        finally:
            is_done = True
    for finished in tills:
        finished.result()
    daemon.assert_exact(sent)
    assert daemon.get("status")["mismatches"] == 0


def test_a_restart_resumes_from_the_checkpoint(start_daemon):
    daemon, baskets = start_daemon("--window", "500", "--checkpoint-every", "100ms"), data.shop(900)
    daemon.post(baskets[:800])
    before = eventually(lambda: (status := daemon.get("status"))["checkpoint"] == 800 and status)
    daemon.kill()
    daemon.start()
    after = eventually(lambda: (status := daemon.get("status"))["resumed_from"] and status)
    assert (after["resumed_from"], after["version"]) == (800, before["version"])
    assert after["outcomes"] == before["outcomes"]
    assert all(after["work"].get(kind) == before["work"].get(kind) for kind in ("samples", "remines"))
    daemon.post(baskets[800:])
    assert daemon.assert_exact(baskets[-500:])["version"] == before["version"] + 1


@pytest.mark.parametrize("algorithm", ["fp-growth", "apriori"])
def test_a_full_pass_repairs_a_corrupted_count(redis_server, start_daemon, algorithm):
    baskets, key = data.shop(800), "streamarm:checkpoint:default"
    daemon = start_daemon("--redis", redis_server.url)
    daemon.post(baskets)
    daemon.get("status")
    daemon.stop()
    checkpoint, vocabulary = unpack(redis_server.client.get(key), Checkpoint), Vocabulary()
    candidates = unpack_candidates(checkpoint.models["itemsets"], vocabulary)
    candidates.counts[(candidates.counts * (candidates.trie.length == 3)).argmax()] += 1
    checkpoint.models["itemsets"] = pack_candidates(candidates, vocabulary)
    redis_server.client.set(key, pack(checkpoint))
    daemon = start_daemon("--redis", redis_server.url, "--full-pass-every", "300ms", "--full-pass-algorithm", algorithm)
    report = eventually(lambda: daemon.get("status")["last_full_pass"])
    assert (report["mismatches"], report["algorithm"]) == (1, algorithm)
    daemon.assert_exact(baskets)


def test_damaged_derived_data_is_rebuilt_from_the_log(redis_server, start_daemon):
    daemon, baskets = start_daemon("--redis", redis_server.url), data.shop(300)
    daemon.post(baskets)
    daemon.get("status")
    daemon.stop()
    redis_server.client.setrange("streamarm:checkpoint:default", 40, "damage")
    redis_server.client.hset("streamarm:view:default", "current", b"\x01damage")
    eventually(daemon.start().is_ready)
    eventually(lambda: daemon.http.get("/v1/rules").is_success)
    daemon.assert_exact(baskets)


def test_an_emptied_redis_starts_a_new_log(redis_server, start_daemon):
    daemon = start_daemon("--redis", redis_server.url)
    daemon.post(data.shop(300))
    old = daemon.get("status")["log"]
    redis_server.client.flushall()
    daemon.post(baskets := data.shop(100, seed=1))
    assert daemon.assert_exact(baskets)["log"] != old


def test_a_repeated_large_basket_limits_the_view_until_it_expires(start_daemon):
    daemon, large = start_daemon("--window", "200", "--min-count", 5), [f"item{n}" for n in range(30)]
    for _ in range(50):
        daemon.post([large])
    status = daemon.get("status")
    assert (status["limited"], status["max_length"], status["total"]) == (True, 4, 408_900)
    assert psutil.Process(daemon.process.pid).memory_info().rss < 2**30
    daemon.post(baskets := data.shop(200))
    assert not daemon.assert_exact(baskets)["limited"]


def test_past_the_grace_a_mistyped_window_destroys_nothing_but_a_retention_trims(start_daemon, redis_server):
    events = [{"id": number, "items": items} for number, items in enumerate(data.shop(6000))]
    baskets, client, arrival_us = [event["items"] for event in events], redis_server.client, now_us() - 8 * DAY_US
    block = pack_block(block_of_events(msgspec.convert(events, list[Event]), np.full(6000, arrival_us)))

    async def eight_days_ago():
        async with Store(redis_server.url, Keys()).async_client() as writing:
            await LogWriter(writing, Keys()).append(block, 6000, [], Claim(), [])

    def run(*flags):
        return start_daemon("--redis", redis_server.url, "--checkpoint-every", "100ms", *flags)

    asyncio.run(eight_days_ago())
    run("--window", "6500").stop()
    daemon = run("--window", "5")
    daemon.post([["today"]] * 1200 + events[:1])
    time.sleep(1.5)
    daemon.stop()
    baskets += [["today"]] * 1200
    daemon = run("--window", "6500")
    assert daemon.assert_exact(baskets[-6500:])["window"]["complete_after"] is None
    daemon.stop()
    daemon = run("--window", "2000", "--retention", "2000")
    eventually(lambda: client.hget("streamarm:log", "start") == b"5120")
    daemon.stop()
    daemon = run("--window", "6500")
    assert daemon.assert_exact(baskets[5120:])["window"]["complete_after"] == timestamp(arrival_us)
    assert daemon.outcomes([events[0], events[5119], events[5120]]) == {"counted": 2, "duplicate": 1}


def test_a_trickle_is_compacted_and_ids_outlive_the_window(redis_server, start_daemon):
    daemon = start_daemon("--redis", redis_server.url, "--window", "100", "--checkpoint-every", "100ms")
    events = [{"id": number, "items": items} for number, items in enumerate(data.shop(3000))]
    for start in range(0, 3000, 10):
        daemon.post(events[start : start + 10])
    eventually(lambda: redis_server.client.hlen("streamarm:log:blocks") < 20)
    daemon.kill()
    daemon.start().post(events[:50])
    daemon.assert_exact([event["items"] for event in events[-100:]])
    assert daemon.get("status")["outcomes"]["duplicate"] == 50


@pytest.mark.parametrize("number", [signal.SIGSTOP, signal.SIGKILL], ids=["frozen", "down"])
def test_the_daemon_stops_while_its_redis_is_away(start_daemon, redis_server, number):
    daemon = start_daemon("--redis", redis_server.url)
    daemon.post(baskets := data.shop(50))
    daemon.assert_exact(baskets)
    redis_server.process.send_signal(number)
    assert daemon.stop() == 0
