"""Offers beside EASE, what they cost, and what choosing thresholds costs."""

import time
from functools import partial
from urllib.parse import urlencode

import numpy as np
import scipy.sparse

import streamarm
from benchmarks.live import SUPPORT, sustained
from benchmarks.load import request, round_trips
from benchmarks.measure import Row, duration, in_turns, megabytes, peak_bytes, rate, spread, timed, times
from benchmarks.workloads import bodies, post, quest, retail_like, supermarket, warm_daemon
from tests.support import data

SHOPS = ("online_retail.csv.gz", "groceries.csv", "retail.dat.gz")
CASES = 3000


class Peers:
    """EASE on the 4,000 commonest products, and plain co-occurrence."""

    def __init__(self, baskets):
        self.ids = {item: at for at, item in enumerate(sorted(set().union(*baskets)))}
        sold = self.matrix(baskets)
        self.pairs = (sold.T @ sold).tocsr()
        self.counts = self.pairs.diagonal()

    def matrix(self, baskets):
        cells = np.array([(at, self.ids[item]) for at, b in enumerate(baskets) for item in set(b) if item in self.ids])
        return scipy.sparse.csr_array((np.ones(len(cells)), tuple(cells.T)), shape=(len(baskets), len(self.ids)))

    def ease(self, ridge, carts):
        top, scores = np.argsort(-self.counts)[:4000], np.zeros(carts.shape)
        inverse = np.linalg.inv(self.pairs[top][:, top].toarray() + ridge * np.eye(len(top)))
        scores[:, top] = carts[:, top] @ (np.eye(len(top)) - inverse / inverse.diagonal())
        return scores

    def co_occurrence(self, carts):
        return (carts @ self.pairs).toarray()

    def hit_rate(self, model, cases):
        carts = self.matrix([cart for _, cart in cases])
        scores = model(carts) + 1e-12 * self.counts
        scores[carts.nonzero()] = -np.inf
        best = np.argpartition(-scores, 10, axis=1)[:, :10]
        return np.mean([self.ids.get(hidden) in row for (hidden, _), row in zip(cases, best, strict=True)])


def hit_rates():
    ratios, singles = [], []
    for name in SHOPS:
        baskets, random = data.baskets_of(name), np.random.default_rng(0)
        earlier, later = baskets[: len(baskets) * 9 // 10], baskets[len(baskets) * 9 // 10 :]
        later = [sorted(set(basket)) for basket in later if len(set(basket)) > 1]
        drawn = [
            random.permutation(later[at % len(later)]).tolist() for at in random.permutation(max(len(later), CASES))
        ]
        whole, single = ([(items[0], items[1:stop]) for items in drawn[:CASES]] for stop in (None, 2))
        miner, peers, shop = streamarm.Miner(), Peers(earlier), name.partition(".")[0]
        miner.update(earlier)
        ours, ours_single = (
            np.mean([hidden in [offer.item for offer in miner.recommend(cart)] for hidden, cart in cases])
            for cases in (whole, single)
        )
        ease = max(peers.hit_rate(partial(peers.ease, ridge), whole) for ridge in (200, 1000))
        plain = peers.hit_rate(peers.co_occurrence, single)
        ratios.append(ours / ease)
        yield Row(f"Hit rate at 10, {shop}", f"{ours:.1%}", f"EASE {ease:.1%}", times(ratios[-1]), "0.9x")
        beside = f"co-occurrence {plain:.1%}"
        singles.append(
            Row(f"With one item in the cart, {shop}", f"{ours_single:.1%}", beside, times(ours_single / plain), "1x")
        )
    yield Row("**Geometric mean**", "", ratio=f"**{times(np.exp(np.log(ratios).mean()))}**", target="1x; aim 1.15x")
    yield from singles


def serving():
    with warm_daemon() as daemon:
        sustained(daemon, bodies(supermarket(155_000)))
        before, (first, _) = peak_bytes(daemon.process.pid), timed(lambda: daemon.get("recommend"))
        grown = megabytes(peak_bytes(daemon.process.pid) - before)
        yield Row("A view's first offer, 155,000 baskets of 68,000 products", f"{duration(first)}, {grown}")
        carts = supermarket(2000, size=20, seed=1)
        asks = [request("/v1/recommend?" + urlencode({"item": cart}, doseq=True)) for cart in carts]
        health, samples = np.median(round_trips(daemon, [request("/healthz")] * 2000)), round_trips(daemon, asks)
        ratio = f"{times(np.median(samples) / health)} as long"
        yield Row("Then a cart of 20 over HTTP", spread(samples), f"`/healthz` {duration(health)}", ratio, "at most 3x")

        def pairing(number):
            daemon.post([[f"gin{number}", f"lime{number}"]] * 20 + supermarket(100, seed=number))
            while daemon.get("recommend", item=f"gin{number}", wait="false")["recommendations"][0]["source"] != "pair":
                time.sleep(0.002)

        yield Row(
            "A new pairing, from its post to its offer",
            spread([timed(partial(pairing, n))[0] for n in range(50)]),
            target="1 s",
        )


def cost():
    """Each run is long enough to hold several rounds of counting."""
    size, total, flags = 10**6, 8 * 10**6, ("--window", 10**6, "--min-support", SUPPORT)
    batches, ingest, fresh = bodies(retail_like(size + total + 3 * size)), [], []
    for has_offers in (False, True):
        with warm_daemon(*flags) as daemon:
            sustained(daemon, batches[:100])
            daemon.get("recommend" if has_offers else "rules")
            ingest.append(sustained(daemon, batches[100:900]))
            fresh.append([timed(lambda: (post(daemon, body), daemon.get("rules")))[0] for body in batches[900:]])  # noqa: B023
    beside, ratio = f"without {rate(total, ingest[0])}", f"{times(ingest[1] / ingest[0])} as long"
    yield Row("Ingest with offers, window 1M", rate(total, ingest[1]), beside, ratio, "at most 1.25x")
    beside, ratio = f"without {spread(fresh[0])}", f"{times(np.median(fresh[1]) / np.median(fresh[0]))} as long"
    yield Row("10,000 baskets to fresh rules, with offers", spread(fresh[1]), beside, ratio, "at most 1.25x")


def thresholds():
    made_up = {
        "10M baskets of 20 products, Quest": lambda: quest("T5I3D1MN20L30") * 10,
        "300,000 baskets of 100,000 products, Quest": lambda: quest("T10I4D300KN100KL20K"),
        "155,000 baskets of noise": lambda: supermarket(155_000),
    }
    real = {name.partition(".")[0]: partial(data.baskets_of, name) for name in (*SHOPS, "BMS-WebView1.dat.gz")}
    for name, load in (real | made_up).items():
        rules = streamarm.mine(baskets := load())
        given = {key: getattr(rules, key) for key in ("min_count", "min_confidence", "max_length")}
        best = in_turns({"auto": partial(streamarm.mine, baskets), "given": partial(streamarm.mine, baskets, **given)})
        (ours, _), (plain, same) = best.values()
        assert len(same) == len(rules)
        what = f"{name}: {len(rules):,} rules at {rules.min_count:,}, {rules.min_confidence:.0%}"
        what += f" and {rules.max_length} items"
        yield Row(
            what, duration(ours), f"given those {duration(plain)}", f"{times(ours / plain)} as long", "at most 2x"
        )
