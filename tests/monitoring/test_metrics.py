import re

from tests.monitoring.deployment import KAFKA_METRICS, ROOT, promtool, scrape
from tests.support.servers import Daemon, eventually


def test_every_stage_reports_what_happened(start_daemon, redis_server):
    flags = "--min-count", "2", "--full-pass-every", "100ms", "--window", "1h"
    daemon = start_daemon("--redis", redis_server.url, *flags)
    odd = 'say "hi"\\\n'
    daemon.post([{"id": "a", "items": ["gin", odd]}] * 2 + [{"id": "a", "items": ["tea"]}, {"items": 3}])
    daemon.post([{"id": "b", "items": ["gin", odd]}, {"id": "c", "items": ["tea"]}, {"ts": 9e8, "items": ["tea"]}])
    redis_server.client.xadd("streamarm:events", {"data": '{"items": ["gin"]}'})
    eventually(lambda: (daemon.get("status")["last_full_pass"] or {}).get("position") == 7)
    daemon.http.get("/v1/rules?limit=x")
    with daemon.updates() as updates:
        next(updates)
        found = scrape(daemon)
    wanted = {
        ("events_accepted_total", "http"): 6,
        ("events_accepted_total", "redis"): 1,
        ("events_rejected_total", "http"): 1,
        ("event_outcomes_total", "counted", "default"): 4,
        ("event_outcomes_total", "duplicate", "default"): 1,
        ("event_outcomes_total", "conflict", "default"): 1,
        ("event_outcomes_total", "late", "default"): 1,
        ("dead_letters",): 2,
        ("stream_backlog_events",): 0,
        ("log_position",): 7,
        ("view_position", "default"): 7,
        ("lag_events", "default"): 0,
        ("window_baskets", "default"): 4,
        ("itemsets", "default"): 3,
        ("candidates", "confirmed_frequent", "default"): 3,
        ("rules", "default"): 2,
        ("rule_changes_total", "added", "default"): 2,
        ("full_pass_mismatches_total", "default"): 0,
        ("top_rule", "confidence", f"gin => {odd}", "default"): 2 / 3,
        ("subscribers",): 1,
        ("requests_total", "400", "/v1/rules"): 1,
        ("request_duration_seconds_count", "/v1/events"): 2,
    }
    assert {key: found.get(key) for key in wanted} == wanted
    assert found["publish_latency_seconds_count", "default"] >= 1
    assert ("lattice_operations_total", "promotions", "default") in found
    assert found["full_passes_total", "default"] >= 1
    assert 0 < found["redis_memory_bytes",] < found["redis_memory_limit_bytes",]

    text = daemon.http.get("/metrics").text
    promtool("check", "metrics", input=text)
    documented = re.findall(r"^\| `([a-z_]+)` \|", (ROOT / "docs/monitoring.md").read_text(), re.MULTILINE)
    assert set(documented) == KAFKA_METRICS | set(re.findall(r"^# TYPE streamarm_(\w+)", text, re.MULTILINE))

    redis_server.kill()
    assert scrape(daemon)["redis_up",] == 0


def test_a_view_that_was_never_mined_shows_its_lag(start_daemon, redis_server):
    daemon = start_daemon("--redis", redis_server.url, "--role", "ingest")
    daemon.post([["milk"]] * 3)
    api = Daemon(daemon.folder, "--redis", redis_server.url, "--role", "api")
    api.is_ready = lambda: api.http.get("/healthz").is_success
    with api:
        found = scrape(api)
    assert (found["miner_up", "default"], found["lag_events", "default"]) == (0, 3)


def test_series_grow_with_neither_stores_nor_products_nor_paths(start_daemon):
    daemon = start_daemon("--split-by", "store", "--min-count", "1")

    def series_with(stores):
        daemon.post([{"items": [f"sku-{n}", f"sku-{n}b"], "attrs": {"store": f"shop-{n}"}} for n in stores])
        daemon.get("rules", view=f"default/shop-{stores[-1]}")
        for number in stores[:20]:
            daemon.http.get(f"/shop-{number}")
        scrape(daemon)
        return scrape(daemon)

    few, many = series_with(range(10)), series_with(range(10, 1000))
    assert (few["members", "default"], many["members", "default"]) == (10, 1000)
    naming = [key for key in many if "sku-" in str(key) or "shop-" in str(key)]
    assert [key[0] for key in naming] == ["top_rule"] * 30
    assert len(many) == len(few) < 300
