"""Judges a run from what it left behind: the topics, the log and the subscriber's diaries. It runs as its own process.

Rules come from the tests' oracle. Of the product it uses only the reader of the log.
"""

import json
import sys
from collections import Counter
from functools import cache
from itertools import pairwise
from pathlib import Path

import redis

from streamarm.log.redis_log import RedisLog
from streamarm.store.keys import Keys
from tests.chaos.system import NAME, PARTITIONS, VIEWS
from tests.support import oracle
from tests.support.kafka import records_of


def verify(folder, brokers, redis_url, erasures):
    """`erasures` are ranges of positions. A version within one may hold rubbish, or follow no other."""

    def spans_an_erasure(old, new):
        """Its only version may be a snapshot, so both neighbouring deltas can lie outside it."""
        since, until = old["window"]["position"], new["window"]["position"]
        return any(first < until and since <= last for first, last in json.loads(erasures))

    def is_in_an_erasure(update):
        return spans_an_erasure(update, update)

    sold = {}
    for partition in range(PARTITIONS):
        events = (json.loads(record.value) for record in records_of(brokers, NAME, partition))
        sold |= {event["attrs"]["serial"]: event["items"] for event in events}
    log = RedisLog(redis.Redis.from_url(redis_url, protocol=2), Keys(NAME))
    order = [
        attrs and attrs["serial"] for block in log.blocks(0, log.end()) for attrs in block.attrs or [None] * len(block)
    ]
    diaries = [list(map(json.loads, path.read_text().splitlines())) for path in Path(folder).glob("*.jsonl")]
    topics = (f"{NAME}.rules" + ("" if view == "default" else f".{view}") for view in VIEWS)
    relayed = [[json.loads(record.value) for record in records_of(brokers, topic)] for topic in topics]

    @cache
    def batch_run(position, size):
        baskets = [sold[serial] for serial in order[:position] if serial is not None][
            0 if size == "all" else -int(size) :
        ]
        return oracle.rules(oracle.itemsets_by_projection(baskets, oracle.min_count_for(len(baskets), "0.01", 5)), 0.5)

    def is_right(update):
        rules = {tuple(map(tuple, sides)): tuple(counts) for sides, counts in update["rules"]}
        return rules == batch_run(update["window"]["position"], update["window"]["size"])

    # The last version and one from the thick of the run.
    checked = [
        next(
            (each for each in diary if each["window"]["position"] >= position and not is_in_an_erasure(each)), diary[-1]
        )
        for diary in diaries
        for position in (len(order) // 3, len(order))
    ]
    deltas = [[part for part in parts if part["type"] == "delta" and part["part"] == 1] for parts in relayed]
    return {
        "events": len(sold),
        "versions": sum(map(len, deltas)),
        "rules checked": sum(len(update["rules"]) for update in checked),
        "lost": len(sold.keys() - set(order)),
        "counted twice": sum(times > 1 for serial, times in Counter(order).items() if serial is not None),
        "gaps in versions": sum(
            (new["version"], new.get("previous_id")) != (old["version"] + 1, old["id"])
            for updates in (*diaries, *deltas)
            for old, new in pairwise(updates)
            if not spans_an_erasure(old, new)
        ),
        "rule sets unlike a batch run": sum(not is_right(update) for update in checked),
    }


if __name__ == "__main__":
    print(json.dumps(verify(*sys.argv[1:])))
