"""Money, steps, modifiers and comparisons through a running daemon, its subscribers and a restart."""

import pytest

import streamarm
from tests.batch.test_compare import two_stores
from tests.cluster.conftest import assert_in_step, following
from tests.support import oracle
from tests.support.commands import run
from tests.support.live import apply, feed_of
from tests.support.model import Model
from tests.support.questions import COSTS, form_itemsets, modified, priced, step_rules, steps, sums

CONFIG = """
window = 80
min_count = 3
catalogue = "products.csv"
full_pass_every = "200ms"
checkpoint_every = "200ms"

[views.next]
window = 80
min_count = 3
min_confidence = 0.25
next_by = "customer"
within = "12h"

[views.dishes]
window = 80
min_count = 3
max_length = 3
modifiers = true
"""


def check(daemon, model):
    records = model.records(80)
    baskets = [record["event"]["lines"] for record in records]
    for row in daemon.get("rules", limit=0, measures="revenue,margin")["rules"]:
        assert (row["revenue"], row["margin"]) == sums(baskets, row["antecedent"] + row["consequent"])
    for row in daemon.get("itemsets", limit=0, measures="revenue,near_count")["itemsets"]:
        assert row["revenue"] == sums(baskets, row["items"])[0]
        assert row["near_count"] == sum(len(set(row["items"]) - each["items"]) <= 1 for each in records)
    tables = daemon.rules(view="next"), daemon.rules(view="next", show="repeats")
    assert tables == step_rules(steps(records, 12 * 3600), 3, 0.25)
    assert daemon.itemsets(view="dishes") == form_itemsets(baskets, 3, 3)
    return baskets


def test_live_and_after_a_crash(start_daemon, redis_server, tmp_path):
    (tmp_path / "streamarm.toml").write_text(CONFIG)
    (tmp_path / "products.csv").write_text("item,cost\n" + "".join(f"{item},{cost}\n" for item, cost in COSTS.items()))
    daemon, model = start_daemon("--redis", redis_server.url), Model()
    with (
        following(daemon.url) as over_http,
        following(redis_server.url, where="revenue>20") as over_redis,
        following(daemon.url, view="next", antecedent="a") as of_steps,
        following(redis_server.url, view="dishes") as of_dishes,
    ):
        for step, events in enumerate(feed_of(5, lambda *line: priced(*line) | modified(*line))):
            daemon.post(events)
            apply(model, events)
            if step == 20:
                daemon.kill()
                daemon.start()
            baskets = check(daemon, model)
        for updates, query in (
            (over_http, {}),
            (over_redis, {"where": "revenue>20"}),
            (of_steps, {"view": "next", "antecedent": "a"}),
            (of_dishes, {"view": "dishes"}),
        ):
            assert_in_step(updates, daemon, **query)
    for rule in (*over_http[-1].rules, *over_redis[-1].rules):
        assert (rule.revenue, rule.margin) == sums(baskets, rule.antecedent + rule.consequent)
    assert "wrong" not in daemon.log
    assert "revenue" in run("rules", "--url", daemon.url, "--sort", "revenue").out
    [offer] = daemon.get("recommend", view="next", item="a", limit=1)["recommendations"]
    pairs = steps(model.records(80), 12 * 3600)
    assert offer["rule"]["count"] == sum("a" in earlier and offer["item"] in later for earlier, later in pairs)


@pytest.mark.parametrize("sides", [("store=north", "store!=north"), ("..2023-11-15", "2023-11-15..2023-11-16")])
def test_a_comparison_equals_that_of_a_file(start_daemon, sides):
    daemon, events = start_daemon("--min-count", "30"), two_stores()
    daemon.post(events)
    answer = daemon.get("compare", a=sides[0], b=sides[1], limit=0)
    expected = streamarm.compare(events, *sides, min_count=30)
    assert answer["a"]["baskets"] == answer["b"]["baskets"] == 3000
    assert [(tuple(row["antecedent"]), row["a"]["count"], row["adjusted_p"]) for row in answer["rules"]] == [
        (row.antecedent, row.a.count, row.adjusted_p) for row in expected
    ]
    assert answer["total"] == len(expected) > 0
    assert daemon.http.get("/v1/compare", params={"a": "north", "b": "south"}).status_code == 400


def test_two_currencies_stop_revenue_and_not_counts(start_daemon):
    daemon = start_daemon("--min-count", "1")
    lines = [{"id": "tea", "amount": 2}, {"id": "jam", "amount": "3.50"}]
    daemon.post([{"items": lines, "currency": name} for name in ("EUR", "USD")])
    assert oracle.as_rules(daemon.get("rules")["rules"])[("tea",), ("jam",)] == (2, 2, 2)
    answer = daemon.http.get("/v1/rules", params={"sort": "revenue"})
    assert (answer.status_code, "more than one currency" in answer.text) == (400, True)
