import json

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support import data, oracle
from tests.support.servers import cli, error_of, eventually

BASKETS = data.shop(200, products=8)
FREQUENT = oracle.itemsets(BASKETS, 1)
RULES = oracle.rules(FREQUENT, "0.5")


@pytest.fixture(scope="module")
def daemon(shared_daemon):
    shared_daemon.post(BASKETS)
    return shared_daemon


def test_rules_carry_their_measures_best_first(daemon):
    answer = daemon.get("rules", sort="confidence", limit=0)
    assert (answer["total"], answer["baskets"], answer["limited"]) == (len(RULES), 200, False)
    for rule in answer["rules"]:
        assert rule["support"] == rule["count"] / 200
        assert rule["lift"] == pytest.approx(rule["confidence"] / (rule["consequent_count"] / 200))
    confidences = [rule["confidence"] for rule in answer["rules"]]
    assert confidences == sorted(confidences, reverse=True)


def test_pages_tile_the_whole(daemon):
    pages = [daemon.get("rules", limit=50, offset=offset)["rules"] for offset in range(0, len(RULES) + 50, 50)]
    assert [rule for page in pages for rule in page] == daemon.get("rules", limit=0)["rules"]
    assert len(daemon.get("rules")["rules"]) == 100


def test_item_filters_mean_contains(daemon):
    expected = {(a, c): n for (a, c), n in RULES.items() if {"p1", "p2"} <= set(a) and "p0" in c}
    assert daemon.rules(antecedent=["p1", "p2"], consequent="p0") == expected != {}
    assert daemon.rules(antecedent="unknown") == {}


@pytest.mark.parametrize(("kind", "keep"), [("all", dict), ("closed", oracle.closed), ("maximal", oracle.maximal)])
def test_kinds_of_itemsets(daemon, kind, keep):
    assert daemon.itemsets(kind=kind) == keep(FREQUENT)


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("rules?sort=best", 400, "lift"),
        ("rules?limit=-1", 400, "limit"),
        ("rules?antecedents=a", 400, "antecedents"),
        ("itemsets?kind=open", 400, "closed"),
        ("status?view=other", 404, "default"),
    ],
)
def test_a_bad_query_names_its_cause(daemon, path, status, cause):
    answer = daemon.http.get(f"/v1/{path}")
    assert answer.status_code == status
    assert cause in answer.json()["error"]


def test_status_and_metrics_agree(daemon):
    status = daemon.get("status")
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(daemon.http.get("/metrics").text)
        for sample in family.samples
    }
    assert samples["streamarm_rules", "default"] == status["total"] == len(RULES)
    assert samples["streamarm_lag_events", "default"] == status["lag"] == 0
    assert samples["streamarm_events_accepted_total", "http"] == status["outcomes"]["counted"] == 200
    assert eventually(lambda: daemon.get("status")["candidates"]["confirmed_frequent"]) == len(FREQUENT)


def test_commands_show_the_same(daemon):
    lines = cli("rules", "--url", daemon.url, "--limit", 0, "--format", "jsonl").stdout.splitlines()
    assert oracle.as_rules(map(json.loads, lines)) == RULES
    assert "=>" in cli("rules", env={"STREAMARM_URL": daemon.url}).stdout
    assert "200 baskets" in cli("status", "--url", daemon.url).stdout
    assert "no measure 'best'" in error_of(cli("rules", "--url", daemon.url, "--sort", "best"))


@pytest.mark.parametrize(
    "headers", [{"Origin": "http://shop.example"}, {"Host": "shop.example"}, {"Sec-Fetch-Site": "cross-site"}]
)
def test_other_sites_can_neither_post_nor_read(daemon, headers):
    assert daemon.http.post("/v1/events", json={"items": []}, headers=headers).status_code == 403
    assert daemon.http.get("/v1/rules", headers=headers).status_code == 403


def test_the_token_guards_all_but_the_probes(start_daemon):
    daemon = start_daemon(env={"STREAMARM_TOKEN": "s3cret"})
    for path, status in {"/v1/rules": 401, "/v1/updates": 401, "/metrics": 401, "/healthz": 200}.items():
        assert httpx.get(daemon.url + path, headers={"Authorization": "Bearer wrong"}).status_code == status
    assert "STREAMARM_TOKEN" in error_of(cli("status", "--url", daemon.url))
    assert cli("status", "--url", daemon.url, env={"STREAMARM_TOKEN": "s3cret"}).returncode == 0
