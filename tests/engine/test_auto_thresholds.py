import random
import re
import shlex
from itertools import pairwise

import numpy as np
import pytest

import streamarm
from streamarm import Miner
from tests.support import data, oracle
from tests.support.commands import run

SHOPS = ["groceries.csv", "online_retail.csv.gz", "retail.dat.gz", "BMS-WebView1.dat.gz"]


def stated(result):
    return result.min_count, result.min_confidence, result.max_length


def assert_exact(rules, baskets):
    frequent = oracle.itemsets_by_projection(baskets, rules.min_count, rules.max_length)
    assert oracle.as_rules(rules) == oracle.rules(frequent, rules.min_confidence)


def noise(baskets, products, share, seed=0):
    return [
        list(map(str, np.flatnonzero(row))) for row in np.random.default_rng(seed).random((baskets, products)) < share
    ]


@pytest.mark.parametrize("size", [2000, None])
@pytest.mark.parametrize("name", SHOPS)
def test_a_real_shop_gets_hundreds_to_thousands_of_rules(name, size):
    baskets = data.baskets_of(name)[:size]
    rules = streamarm.mine(baskets)
    assert rules.thresholds == "auto"
    assert 200 <= len(rules) <= 2500
    assert rules.min_count >= 10
    given = streamarm.mine(
        baskets, **dict(zip(("min_count", "min_confidence", "max_length"), stated(rules), strict=True))
    )
    assert (oracle.as_rules(given), given.thresholds) == (oracle.as_rules(rules), None)


@pytest.mark.parametrize("name", SHOPS)
def test_a_shuffled_shop_gets_next_to_nothing(name):
    baskets = data.baskets_of(name)
    items = iter(random.Random(0).sample(lines := [item for basket in baskets for item in basket], len(lines)))
    assert len(streamarm.mine([[next(items) for _ in basket] for basket in baskets])) <= 5


@pytest.mark.parametrize("shape", [(2000, 20, 0.3), (2000, 1000, 0.01), (30_000, 100, 0.05)])
def test_noise_gets_nothing_and_a_habit_in_it_is_found(shape):
    baskets = noise(*shape)
    assert len(streamarm.mine(baskets)) == 0
    assert streamarm.frequent_itemsets(baskets).column("length").max(initial=1) == 1
    for basket in baskets[::50]:
        basket += ["gin", "tonic", "lime"]
    rules = streamarm.mine(baskets)
    assert len(rules.query(antecedent=["gin", "tonic"], consequent="lime")) == 1
    assert len(rules) < 200


@pytest.mark.parametrize(
    "options",
    [{}, {"min_confidence": 0.3}, {"max_length": 4}, {"max_length": 2}, {"algorithm": "apriori"}, {"max_rules": 50}],
)
def test_the_result_is_exact_at_what_it_states_and_keeps_what_was_given(options):
    rules = streamarm.mine(baskets := data.shop(3000), **options)
    assert_exact(rules, baskets)
    assert 0 < len(rules) <= options.get("max_rules", 1500)
    assert all(getattr(rules, key, value) == value for key, value in options.items())


def test_a_large_window_is_chosen_from_a_sample(monkeypatch):
    monkeypatch.setattr("streamarm.views.auto_thresholds.SAMPLE", 1000)
    rules = streamarm.mine(baskets := data.shop(20_000))
    assert rules.min_count >= 100
    assert len(rules) > 50
    assert_exact(rules, baskets)


@pytest.mark.parametrize("flags", [[], ["--itemsets"], ["--algorithm", "partition"], ["--item", "yogurt"]])
def test_the_printed_flags_give_the_same_result(flags):
    command = "mine", data.dataset("groceries.csv"), "--format", "csv", *flags
    done = run(*command)
    assert len(done.out.splitlines()) > 100
    assert run(*command, *shlex.split(re.search("chosen from the data: (.*)", done.err)[1])).out == done.out


@pytest.mark.parametrize("baskets", [[], [[]], [["tea"]] * 200, [[n, -n] for n in range(1, 50)]])
def test_windows_with_nothing_to_find(baskets):
    miner = Miner()
    miner.update(baskets)
    assert len(miner.rules) == len(streamarm.mine(baskets)) == 0


def test_a_sliding_window_seldom_moves_them_and_is_exact():
    baskets, miner, seen = data.baskets_of("groceries.csv"), Miner(3000), []
    for end in range(50, len(baskets), 50):
        miner.update(baskets[end - 50 : end])
        seen.append(stated(miner))
        assert len(miner.rules) <= max(1.5 * miner.baskets, 150)
        if end % 2500 == 0:
            assert len(miner.rules) > 200
            assert_exact(miner.rules, baskets[max(end - 3000, 0) : end])
    assert sum(one != other for one, other in pairwise(seen[60:])) <= 1


def test_a_first_day_and_a_burst_do_not_flood():
    miner, events = Miner(), data.online_retail_events()
    for end in range(10, 150, 10):
        miner.update(events[end - 10 : end])
        assert len(miner.rules) <= 200
    miner.update(events[150:3000])
    miner.update([{"items": [f"bulk{n}" for n in range(150)], "ts": events[2999]["ts"]}] * 60)
    assert len(miner.rules) <= 7500
    assert not miner.limited


def test_each_member_gets_its_own_and_a_restart_keeps_them(start_daemon):
    stores = {"large": data.baskets_of("groceries.csv"), "small": data.shop(400)}
    daemon = start_daemon("--split-by", "store", "--window", 20_000, "--recent", 1000, "--substitutes")
    daemon.post([{"items": items, "attrs": {"store": store}} for store in stores for items in stores[store]])
    views = {"default": stores["large"] + stores["small"]} | {f"default/{key}": each for key, each in stores.items()}
    before = {view: daemon.assert_exact(baskets, view=view) for view, baskets in views.items()}
    assert all(answer["thresholds"] == "auto" and answer["total"] > 20 for answer in before.values())
    assert before["default/small"]["min_count"] < before["default/large"]["min_count"]
    assert daemon.get("rules", show="emerging")["total"]
    assert "--min-count" in run("status", "--url", daemon.url).out
    daemon.stop()
    daemon.start()
    assert {view: daemon.get("rules", limit=0, view=view) for view in views} == before


def test_a_count_that_was_chosen_early_does_not_stay_low_for_nothing():
    random, weights = np.random.default_rng(0), 1 / np.arange(5, 20_005)
    miner, baskets = Miner(), random.choice(20_000, (160_000, 12), p=weights / weights.sum()).tolist()
    for start in range(0, len(baskets), 5000):
        miner.update(baskets[start : start + 5000])
    assert len(miner.rules) <= 5
    assert len(miner.itemsets) < 40_000
