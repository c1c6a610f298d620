"""Queries over 100,000 rules, beside a pandas frame as mlxtend makes it; and one view for each of 1,000 stores."""

import random
from urllib.parse import urlencode

import numpy as np

import streamarm
import streamarm.mlxtend
from benchmarks.live import sustained
from benchmarks.load import request, round_trips
from benchmarks.measure import Row, duration, megabytes, peak_bytes, rate, spread, timed, times
from benchmarks.workloads import bodies, retail_like, warm_daemon
from tests.support import data, oracle

COUNT = 220


def in_pandas(frame, item):
    chosen = frame[frame["consequents"].map(lambda items: item in items) & (frame["confidence"] >= 0.8)]
    return chosen.nlargest(20, "lift")["lift"].tolist()


def offered_by_pandas(frame, cart):
    held = frozenset(cart)
    chosen = frame[frame["antecedents"].map(held.issuperset) & (frame["lift"] > 1)]
    chosen = chosen[chosen["consequents"].map(lambda items: len(items) == 1 and not items & held).astype(bool)]
    return chosen.sort_values("confidence", ascending=False).drop_duplicates("consequents")["confidence"][:10].tolist()


def queries():
    """Items are drawn as often as they are in a consequent, and carts are the data's own baskets. None repeats."""
    baskets, chance = data.baskets_of("T10I4D100K.dat.gz"), random.Random(0)
    rules = streamarm.mine(baskets, min_count=COUNT)
    frame = rules.to_pandas()
    frame = frame.assign(antecedents=frame["antecedent"].map(frozenset), consequents=frame["consequent"].map(frozenset))
    items = list(dict.fromkeys(chance.choice(rule.consequent) for rule in chance.choices(rules, k=1000)))[:200]
    carts = chance.sample(baskets, 200)
    kinds = {
        "Filtered top 20": (
            items,
            lambda item: [rule.lift for rule in rules.query(consequent=item, where="confidence>=0.8", limit=20)],
            in_pandas,
            lambda item: "/v1/rules?" + urlencode({"consequent": item, "where": "confidence>=0.8", "limit": 20}),
        ),
        "Recommendation by strong rules": (
            carts,
            lambda cart: [offer.rule.confidence for offer in rules.recommend(cart)],
            offered_by_pandas,
            lambda cart: "/v1/recommend?" + urlencode({"item": cart, "sort": "confidence"}, doseq=True),
        ),
    }
    with warm_daemon("--window", "all", "--min-count", COUNT) as daemon:
        sustained(daemon, bodies(baskets))
        assert daemon.get("rules")["total"] == len(rules) > 100_000
        for name, (cases, ask, ask_pandas, path) in kinds.items():
            ours, answers = zip(*(timed(lambda case=case, ask=ask: ask(case)) for case in cases), strict=True)
            theirs, expected = zip(*(timed(lambda c=c, ask=ask_pandas: ask(frame, c)) for c in cases), strict=True)
            assert answers == expected
            peer = np.median(theirs)
            what = f"{name} of {len(rules):,} rules"
            yield Row(what, spread(ours), f"pandas {duration(peer)}", times(peer / np.median(ours)), "30x")
            health = np.median(round_trips(daemon, [request("/healthz")] * 2000))
            samples = round_trips(daemon, [request(path(case)) for case in cases])
            ratio = f"{times(np.median(samples) / health)} as long"
            yield Row("The same over HTTP", spread(samples), f"`/healthz` {duration(health)}", ratio, "at most 3x")


def stores():
    total, flags = 2 * 10**6, ("--window", 10**6, "--min-support", "1%")
    baskets = retail_like(total)
    batches = bodies(baskets, attrs=lambda number: {"store": f"s{number % 1000}"})
    with warm_daemon(*flags) as daemon:
        single = sustained(daemon, batches)
    with warm_daemon(*flags, "--split-by", "store") as daemon:
        seconds = sustained(daemon, batches)
        members = daemon.get("status")["members"]
        rest, _ = timed(lambda: [daemon.get("rules", view=member, limit=1) for member in members])
        assert len(members) == 1000
        assert daemon.rules(view="default/s7") == oracle.as_rules(streamarm.mine(baskets[10**6 + 7 :: 1000], "1%"))
        peak = peak_bytes(daemon.process.pid)
    beside = f"one view {rate(total, single)}"
    yield Row(
        "Ingest with 1,000 per-store views over 1M", rate(total, seconds), beside, times(single / seconds), "0.33x"
    )
    seconds += rest
    yield Row("The same, until every store's rules are read", rate(total, seconds), beside, times(single / seconds))
    yield Row("Its peak memory", megabytes(peak), target="2 GB")
