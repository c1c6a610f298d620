"""Fresh rules after a slide, beside mining the window again; and sustained ingest."""

import time
from concurrent.futures import ThreadPoolExecutor

import fim
import msgpack
import numpy as np

import streamarm
from benchmarks.measure import Row, best_of, duration, rate, spread, timed, times
from benchmarks.workloads import bodies, post, quest, retail_like, warm_daemon
from tests.support import data, oracle

SLIDE = 10_000
SLIDES = 100
SUPPORT = "0.001"


def remined(window, rules, support=SUPPORT):
    """pyfim's time for a window, after checking `rules` against its own, which have one item in the consequent."""
    options = {"target": "r", "supp": -oracle.min_count_for(len(window), support), "conf": 50, "mode": "o", "zmin": 2}
    seconds, theirs = best_of(lambda: fim.eclat(window, report="ab", **options))
    expected = {(tuple(sorted(left)), (right,)): (count, base) for right, left, count, base in theirs}
    assert {key: counts[:2] for key, counts in rules.items() if len(key[1]) == 1} == expected
    return seconds


def fresh_rules(what, baskets, size, slide=SLIDE, support=SUPPORT, target="", flags=()):
    """The median, and the row. One slide follows another without a pause, so back-fills are in them."""
    with warm_daemon("--window", size, "--min-support", support, *flags) as daemon:
        # One at a time, because the check below needs the log's order.
        for start in range(0, size, 10**6):
            for body in bodies(baskets[start : min(start + 10**6, size)], first_id=start):
                post(daemon, body)
            daemon.get("rules")
        slides = bodies(baskets[size:], slide, size)
        time.sleep(5)
        samples = [timed(lambda new=new: (post(daemon, new), daemon.get("rules")))[0] for new in slides]
        rules = daemon.rules()
    peer, median = remined(baskets[-size:], rules, support), np.median(samples)
    return median, Row(what, spread(samples), f"pyfim {duration(peer)}", times(peer / median), target)


def slide():
    what = "Post 10,000 baskets to fresh rules, window 1M"
    small, row = fresh_rules(what, retail_like(10**6 + SLIDE * SLIDES), 10**6, target="20x")
    yield row
    large, row = fresh_rules("The same, window 10M", retail_like(10**7 + SLIDE * SLIDES), 10**7, target="150x")
    yield row
    yield Row(
        "10M beside our own 1M", duration(large), duration(small), f"{times(large / small)} as long", "at most 1.5x"
    )


def shapes():
    """Slides of 1%, on other shapes of data. Both sides find the same rules."""
    for what, load, size, support in (
        ("retail in till order, 40,000 at 0.2%", lambda: data.baskets_of("retail.dat.gz"), 40_000, "0.002"),
        ("online_retail, with its seasons, 8,000 at 2%", lambda: data.baskets_of("online_retail.csv.gz"), 8000, "0.02"),
        ("Drifting Quest data, 500,000 at 0.2%", lambda: quest("T10I4D1M", drift=1), 500_000, "0.002"),
        ("Baskets of 40 items, 200,000 at 1%", lambda: quest("T40I6D300K"), 200_000, "0.01"),
        ("100,000 products, 500,000 at 0.02%", lambda: quest("T10I3D800KN100KL20K"), 500_000, "0.0002"),
    ):
        yield fresh_rules(what, load(), size, size // 100, support, flags=["--max-consequent=1"])[1]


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
