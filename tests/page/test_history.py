"""The two answers that exist for the page: a rule's history, and the news."""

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
    assert [rule["lift"] for rule in news["added"]] == [rule["lift"] for rule in daemon.get("rules", limit=20)["rules"]]
    assert "changed" not in news
