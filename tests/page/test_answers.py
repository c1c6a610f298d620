"""The answers that exist for pages: a rule's history, the news, items and the lifts of pairs."""

from tests.support.servers import eventually


def test_history_gives_a_rules_counts_in_earlier_versions(start_daemon, redis_server):
    daemon = start_daemon("--redis", redis_server.url, "--min-count", "2", "--history-every", "10ms")
    rule, steps = {"antecedent": ["gin", "ice"], "consequent": "tonic"}, []
    for baskets in ([["gin", "tonic"]] * 2, [["gin", "ice", "tonic"]] * 3, [["gin", "ice"]] * 5):
        (key,) = eventually(lambda: redis_server.client.keys("*history*"))
        last = redis_server.client.lindex(key, -1)
        daemon.post(baskets)
        steps.append(daemon.get("history", **rule))
        eventually(lambda key=key, last=last: redis_server.client.lindex(key, -1) != last)
    assert [step["since"] is not None for step in steps] == [False, True, False]
    fields = "baskets", "count", "antecedent_count", "consequent_count", "confidence", "lift"
    assert [tuple(map(point.get, fields)) for point in daemon.get("history", **rule)["history"]] == [
        (0, None, None, None, None, None),
        (2, None, None, None, None, None),
        (5, 3, 3, 5, 1, 1),
        (10, 3, 8, 5, 3 / 8, 3 / 4),
    ]
    unknown = daemon.get("history", antecedent="caviar", consequent="truffles")
    assert {unknown["since"], *(point["count"] for point in unknown["history"])} == {None}
    for query, cause in [({"antecedent": "gin"}, "consequent"), (rule | {"consequent": "gin"}, "share no item")]:
        answer = daemon.http.get("/v1/history", params=query)
        assert answer.status_code == 400
        assert cause in answer.json()["error"]


def shortest_first(rule):
    return len(rule["antecedent"] + rule["consequent"]), -rule["lift"]


def test_news_holds_the_best_rules_that_came_and_went_and_how_many_did(start_daemon):
    daemon = start_daemon("--min-count", "1", "--window", "3")
    daemon.post([["gin", "tonic"]])
    daemon.get("status")
    with daemon.updates(format="news") as updates:
        kind, _, snapshot = next(updates)
        assert (kind, snapshot["rules"]) == ("snapshot", [])
        daemon.post([list("abcd"), list("ab"), ["tea"]])
        kind, _, news = next(updates)
    assert (kind, news["added_total"], news["removed_total"], len(news["added"])) == ("delta", 50, 2, 20)
    every = daemon.get("rules", limit=0)["rules"]
    assert list(map(shortest_first, news["added"])) == sorted(map(shortest_first, every))[:20]
    assert "changed" not in news


def test_items_are_found_as_they_read_and_long_rules_bring_their_pairs(start_daemon, tmp_path):
    (tmp_path / "products.csv").write_text("sku,name,price\ng1,Dry  Gin,20\ng2,Gin,15\ng3,Sloe Gin,25\n")
    daemon = start_daemon("--min-count", "2", "--catalogue", "products.csv", "--split-by", "store")
    baskets = [*[["g1", "ice", "tonic"]] * 2, *[["g1", "g2"]] * 2, ["ice", "ginger"], ["tonic"]]
    daemon.post([{"items": items, "attrs": {"store": f"s{at % 3 // 2}"}} for at, items in enumerate(baskets)])

    def found(search, **query):
        return [(each["item"], each["count"]) for each in daemon.get("items", search=search, **query)["items"]]

    assert found("GIN") == [("g2", 2), ("g1", 4)]
    assert found("gin", rare=True) == [("g2", 2), ("g1", 4), ("ginger", 1), ("g3", 0)]
    assert daemon.get("items", search="dry gin ")["items"] == [
        {"item": "g1", "name": "Dry  Gin", "count": 4, "price": 20}
    ]
    assert daemon.get("items", search="tonik")["nearest"]["item"] == "tonic"
    assert daemon.get("rules", search="dry gin")["total"] == daemon.get("rules", item="g1")["total"] > 0

    answer = daemon.get("rules", antecedent=["ice", "tonic"], pairs=True)
    assert sorted(answer["pairs"]) == [["ice", "g1", 1], ["tonic", "g1", 1]]
    assert answer["rules"][0]["lift"] == 1.5
    assert daemon.http.get("/v1/rules", params={"pairs": True, "limit": 0}).status_code == 400

    assert daemon.get("status", view="default/s1")["arrivals"] == 2
    daemon.post([{"items": ["ice"], "attrs": {"store": store}} for store in ("s0", "s0", "s1")])
    assert daemon.get("status", view="default/s1")["arrivals"] == 3
