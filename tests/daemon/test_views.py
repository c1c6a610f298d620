"""Views, shapes and queries through a running daemon. tests/engine checks each shape against brute force."""

import json
import random

import pytest

import streamarm
from tests.support import data, oracle
from tests.support.commands import run
from tests.support.servers import eventually

CONFIG = """
window = 400
min_count = 4
taxonomy = "levels.csv"
catalogue = "products.csv"

[views.plain]
window = 400
min_count = 4
substitutes = true

[views.north]
window = 400
min_count = 4
filter = {store = ["s0", "s1"]}

[views.stores]
window = 400
min_count = 4
split_by = "store"

[views.who]
window = 400
min_count = 8
dimensions = ["store", "weekday"]
bins = {age = [30, 50]}

[views.weeks]
window = "28d"
min_count = 4
max_length = 3
group_by = "customer"
period = "7d"
"""
SHAPES = {
    "default": {"taxonomy": "levels.csv"},
    "plain": {},
    "north": {"filter": {"store": ["s0", "s1"]}},
    "stores/s2": {"filter": {"store": "s2"}},
    "who": {"min_count": 8, "dimensions": ["store", "weekday"], "bins": {"age": [30, 50]}},
    "weeks": {"window": "28d", "max_length": 3, "group_by": "customer", "period": "7d"},
}


def sales(total, first=0):
    chance = random.Random(first)
    return [
        {
            "id": number,
            "ts": 1.7e9 + number * 4000,
            "items": items,
            "attrs": {"store": f"s{number % 3}", "age": chance.randrange(18, 70), "customer": chance.randrange(40)},
        }
        for number, items in enumerate(data.shop(total, first, products=8), first)
    ]


@pytest.fixture
def daemon(start_daemon, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "streamarm.toml").write_text(CONFIG)
    (tmp_path / "levels.csv").write_text("item,aisle\n" + "".join(f"p{n},a{n % 3}\n" for n in range(6)))
    (tmp_path / "products.csv").write_text("sku,name,shelf\n" + "".join(f"p{n},Tin {n},{n % 2}\n" for n in range(8)))
    return start_daemon("--full-pass-every", "300ms", "--checkpoint-every", "200ms")


def in_batch(events, view, **options):
    return streamarm.mine(events, **{"window": 400, "min_count": 4} | SHAPES[view] | options)


def test_every_view_equals_batch_under_sliding_voids_and_restarts(daemon):
    sent = []
    for first in range(0, 1200, 300):
        edits = [{"id": first + 5, "void": True}, {**sales(1, first + 9)[0], "version": 1, "items": ["p7", "p6"]}]
        sent += (events := sales(300, first) + edits)
        daemon.post(events)
        for view in SHAPES:
            assert daemon.rules(view=view) == oracle.as_rules(in_batch(sent, view)) != {}, view
        if first == 300:
            daemon.kill()
            daemon.start()
    assert daemon.get("status", view="stores")["members"] == ["stores/s0", "stores/s1", "stores/s2"]
    assert daemon.get("status", view="north")["outcomes"]["filtered"] == 400
    for view in ("default", "north", "who", "weeks"):
        eventually(lambda view=view: daemon.get("status", view=view)["last_full_pass"])
        assert daemon.get("status", view=view)["mismatches"] == 0


def test_http_the_commands_and_python_answer_a_query_alike(daemon):
    daemon.post(events := sales(400))
    rules = in_batch(events, "default", catalogue="products.csv")
    for query in (
        {"between": ["shelf=0", "shelf=1"], "sort": "leverage"},
        {"where": ["lift>=1.5", "confidence<90%"], "non_redundant": True},
        {"consequent": "aisle=a1", "unexplained": True},
        {"significant": 0.05, "measures": "all"},
    ):
        expected = oracle.as_rules(rules.query(limit=7, **query))
        assert list(oracle.as_rules(daemon.get("rules", limit=7, **query)["rules"])) == list(expected) != [], query
    printed = run("rules", "--url", daemon.url, "--significant", "--limit", 7, "--format", "jsonl").out
    assert oracle.as_rules(map(json.loads, printed.splitlines())) == expected
    assert "Tin " in run("rules", "--url", daemon.url, "--view", "plain").out

    cart = ["p3", "p5", "p6"]
    offers = [offer.item for offer in rules.recommend(cart)]
    assert (
        [each["item"] for each in daemon.get("recommend", item=cart, sort="confidence")["recommendations"]]
        == offers
        != []
    )
    printed = run("recommend", *cart, "--sort", "confidence", "--url", daemon.url, "--format", "jsonl").out
    assert [json.loads(line)["item"] for line in printed.splitlines()] == offers

    hybrid = daemon.get("rules", view="who", form="hybrid")["rules"]
    assert hybrid
    assert all("attribute" in rule["antecedent_kinds"] + rule["consequent_kinds"] for rule in hybrid)
    assert daemon.rules(view="plain", show="substitutes") == oracle.as_rules(
        in_batch(events, "plain", show="substitutes")
    )


def test_a_new_view_needs_no_new_ingest(start_daemon, tmp_path):
    daemon = start_daemon("--window", 300)
    daemon.post(events := sales(300))
    daemon.stop()
    (tmp_path / "streamarm.toml").write_text('[views.one]\nwindow = 200\nfilter = "store=s1"')
    daemon.start()
    daemon.assert_exact([event["items"] for event in events[100:] if event["attrs"]["store"] == "s1"], view="one")


def test_dynamic_bins_are_refitted_at_full_passes_and_named(start_daemon):
    daemon = start_daemon(
        "--window", 100, "--bins", "age=equal-depth:2", "--min-support", "1%", "--full-pass-every", "200ms"
    )
    for youngest in (20, 60):
        daemon.post([{"items": ["tea"], "attrs": {"age": youngest + number % 20}} for number in range(100)])
        eventually(lambda edge=youngest + 10: daemon.get("rules").get("bins") == {"age": [edge]})
        assert daemon.itemsets()[f"age=<{youngest + 10}", "tea"] == 50


def test_a_promotion_appears_emerges_and_fades(start_daemon):
    daemon = start_daemon("--window", 2000, "--recent", 400, "--history-every", "50ms")
    rule, promoted = {"antecedent": "salsa", "consequent": "chips"}, [["salsa", "chips"]] * 150

    def trend():
        return [show for show in ("emerging", "fading") if daemon.get("rules", show=show, **rule)["total"]]

    daemon.post(data.shop(2000))
    assert (trend(), daemon.get("history", **rule)["since"]) == ([], None)
    daemon.post(promoted)
    assert trend() == ["emerging"]
    since = daemon.get("history", **rule)["since"]
    daemon.post(promoted + data.shop(600))
    assert trend() == ["fading"]
    history = daemon.get("history", **rule)
    assert history["since"] == since == daemon.get("rules", measures="since", **rule)["rules"][0]["since"]
    assert history["history"][-1]["count"] == 300


def test_a_subscription_takes_the_filters_of_a_query(start_daemon):
    daemon, query = start_daemon("--window", 200), {"consequent": "p0", "where": "lift>1"}
    with streamarm.subscribe(daemon.url, **query) as updates:
        for seed in range(4):
            daemon.post(data.shop(120, seed, products=8))
            answer = daemon.get("rules", limit=0, **query)
            update = next(each for each in updates if each.header["version"] >= answer["version"])
            assert oracle.as_rules(update.rules) == oracle.as_rules(answer["rules"])
