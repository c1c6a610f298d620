"""Fresh rules after a slide, beside mining the window again; and sustained ingest."""

import time
from concurrent.futures import ThreadPoolExecutor

import fim
import msgpack
import numpy as np

import streamarm
from benchmarks.measure import Row, best_of, duration, rate, spread, timed, times
from benchmarks.workloads import bodies, post, retail_like, warm_daemon
from tests.support import oracle

SLIDE = 10_000
SLIDES = 100
SUPPORT = "0.001"


def remined(window, rules):
    """pyfim's time for a window, after checking `rules` against its own, which have one item in the consequent."""
    min_count = oracle.min_count_for(len(window), SUPPORT)
    seconds, theirs = best_of(
        lambda: fim.eclat(window, target="r", supp=-min_count, conf=50, mode="o", zmin=2, report="ab")
    )
    expected = {(tuple(sorted(left)), (right,)): (count, base) for right, left, count, base in theirs}
    assert {key: counts[:2] for key, counts in rules.items() if len(key[1]) == 1} == expected
    return seconds


def fresh_rules(size, target):
    baskets = retail_like(size + SLIDE * SLIDES)
    with warm_daemon("--window", size, "--min-support", SUPPORT) as daemon:
        for body in bodies(baskets[:size]):
            post(daemon, body)
        daemon.get("status")
        time.sleep(5 + size / 1e6)
        samples = []
        for body in bodies(baskets[size:], SLIDE, size):
            samples.append(timed(lambda: (post(daemon, body), daemon.get("rules")))[0])  # noqa: B023
        rules = daemon.rules()
    peer = remined(baskets[-size:], rules)
    what = f"Post 10,000 baskets to fresh rules, window {size // 10**6}M"
    return Row(what, spread(samples), f"pyfim {duration(peer)}", times(peer / np.median(samples)), target)


def slide():
    yield fresh_rules(10**6, "20x")


def slide_10m():
    yield fresh_rules(10**7, "150x")


def library():
    size = 10**6
    baskets, miner = retail_like(size + SLIDE * SLIDES), streamarm.Miner(size, min_support=SUPPORT)
    miner.update(baskets[:size])
    slides = [baskets[start : start + SLIDE] for start in range(size, len(baskets), SLIDE)]
    samples = [timed(lambda: (miner.update(new), len(miner.rules)))[0] for new in slides]  # noqa: B023
    peer = remined(baskets[-size:], oracle.as_rules(miner.rules))
    ratio = times(peer / np.median(samples))
    yield Row("`Miner.update` plus rules, 1% of 1M", spread(samples), f"pyfim {duration(peer)}", ratio, "50x")


def sustained(daemon, batches, **options):
    """Seconds from the first request, on two connections, until the rules reflect the last."""

    def send():
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda body: post(daemon, body, **options), batches))
        daemon.get("rules")

    return timed(send)[0]


def ingest():
    total, size = 3 * 10**6, 10**6
    baskets = retail_like(total)
    batches = bodies(baskets)
    with warm_daemon("--window", size, "--min-support", SUPPORT) as daemon:
        seconds = sustained(daemon, batches)
        assert daemon.get("status")["outcomes"]["counted"] == total
    peer, unpacked = best_of(lambda: sum(len(msgpack.unpackb(body)) for body in batches))
    assert unpacked == total
    beside = f"`msgpack.unpackb` {rate(total, peer)}"
    yield Row("HTTP batches to published rules", rate(total, seconds), beside, times(peer / seconds), "0.25x")
