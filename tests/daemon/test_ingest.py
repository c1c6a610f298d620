import gzip
import json

import msgpack
import pytest
import redis

from streamarm.events.limits import MAX_BODY_BYTES
from tests.support import data
from tests.support.servers import cli, error_of, eventually


def embedded_redis(daemon):
    return redis.Redis(unix_socket_path=daemon.log.partition("unix://")[2].split()[0], protocol=2)


def count_of(daemon, product):
    return daemon.itemsets().get((product,), 0)


@pytest.mark.parametrize(
    ("content_type", "encode", "total"),
    [
        ("application/json", lambda event: json.dumps(event), 1),
        ("application/json", lambda event: "\ufeff " + json.dumps([event, event]), 2),
        ("application/x-www-form-urlencoded", lambda event: json.dumps(event), 1),
        ("application/x-ndjson", lambda event: f"{json.dumps(event)}\r\n\r\n" * 3, 3),
        ("application/msgpack", msgpack.packb, 1),
        ("application/msgpack", lambda event: msgpack.packb([event] * 20), 20),
    ],
)
def test_every_encoding_counts(shared_daemon, product, content_type, encode, total):
    body = encode({"items": [product]})
    answer = shared_daemon.http.post("/v1/events", content=body, headers={"Content-Type": content_type})
    assert answer.json() == {"accepted": total, "rejected": []}
    assert count_of(shared_daemon, product) == total


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ({}, "`items` is required"),
        ({"items": "milk"}, "items"),
        ({"items": [["milk"]]}, "items[0]"),
        ({"items": [True]}, "items[0]"),
        ({"items": ["x" * 1001]}, "1000"),
        ({"items": [1] * 10_001}, "10000"),
        ({"void": True}, "`id`"),
        ({"items": [], "ts": "yesterday"}, "ts"),
        ({"items": [], "ts": "2999-01-01T00:00:00Z"}, "future"),
        ({"items": [], "attrs": {"a": {"b": 1}}}, "attrs"),
        (7, "object"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_event_is_dead_lettered_and_spares_its_batch(shared_daemon, product, event, cause):
    good = {"items": [product]}
    answer = shared_daemon.http.post("/v1/events", json=[good, event, good]).json()
    assert (answer["accepted"], [rejection["index"] for rejection in answer["rejected"]]) == (2, [1])
    assert cause in answer["rejected"][0]["error"]
    assert count_of(shared_daemon, product) == 2
    [(_, letter)] = embedded_redis(shared_daemon).xrevrange("streamarm:dead-letters", count=1)
    assert letter[b"error"].decode() == answer["rejected"][0]["error"]


@pytest.mark.parametrize(
    "body", [b"", b"[{", b"\xff\xfe", b"[" * 100_000, b'{"items": ["\\ud800"]}'], ids=lambda body: repr(body[:12])
)
def test_an_unusable_body_is_a_client_error(shared_daemon, body):
    answer = shared_daemon.http.post("/v1/events", content=body)
    assert answer.status_code == 400
    assert answer.json()["error"]


def test_a_body_is_limited_after_inflation(shared_daemon, product):
    def post(body):
        return shared_daemon.http.post("/v1/events", content=gzip.compress(body), headers={"Content-Encoding": "gzip"})

    assert post(json.dumps({"items": [product]}).encode()).json()["accepted"] == 1
    assert post(b" " * (MAX_BODY_BYTES + 1)).status_code == 413


def test_an_idempotency_key_makes_a_retry_safe(shared_daemon, product):
    for key in ("first", "first", "second"):
        shared_daemon.post([[product], [product]], headers={"Idempotency-Key": key})
    assert count_of(shared_daemon, product) == 4


def test_a_conflict_is_counted_and_dead_lettered(shared_daemon, product):
    shared_daemon.post([{"id": product, "items": [product]}, {"id": product, "items": ["other"]}])
    assert shared_daemon.get("status")["outcomes"]["conflict"] == 1
    [(_, letter)] = embedded_redis(shared_daemon).xrevrange("streamarm:dead-letters", count=1)
    assert json.loads(letter[b"data"])["items"] == ["other"]


def test_the_stream_takes_json_and_msgpack_and_survives_junk(shared_daemon, product):
    client, event = embedded_redis(shared_daemon), {"items": [product]}
    for fields in ({"data": json.dumps(event)}, {"data": "{"}, {"other": "x"}, {"data": msgpack.packb(event)}):
        client.xadd("streamarm:events", fields)
    assert count_of(shared_daemon, product) == 2
    assert b"`data`" in client.xrevrange("streamarm:dead-letters", count=1)[0][1][b"error"]
    eventually(lambda: client.xlen("streamarm:events") == 0)


def test_a_dead_consumers_entries_are_taken_over(redis_server, start_daemon):
    client = redis_server.client
    entries = [client.xadd("shop:events", {"data": json.dumps({"items": ["a"]})}) for _ in range(5)]
    client.xgroup_create("shop:events", "streamarm", "0")
    client.xreadgroup("streamarm", "dead", {"shop:events": ">"}, count=3)
    client.xdel("shop:events", entries[1])
    daemon = start_daemon("--redis", redis_server.url, "--prefix", "shop", "--min-count", "1")
    assert daemon.itemsets() == {("a",): 4}
    assert all(key.startswith(b"shop:") for key in client.scan_iter())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("baskets.dat", "{0} {0}-b\n\n{0}\n"),
        ("baskets.csv", "\ufeff{0},{0}-b,,\r\n,,,\r\n{0},,,\r\n"),
        ("baskets.csv", '{0};"{0}-b"\n{0}\n'),
        ("baskets.jsonl", '{{"items": ["{0}", "{0}-b"]}}\n["{0}"]\n'),
    ],
)
def test_send_reads_files(shared_daemon, product, tmp_path, name, text):
    (tmp_path / name).write_text(text.format(product))
    finished = cli("send", tmp_path / name, "--to", shared_daemon.url)
    assert "2 events accepted" in finished.stderr
    assert shared_daemon.rules(antecedent=product) == {((product,), (f"{product}-b",)): (1, 2, 1)}


def test_send_names_rejected_lines_and_sends_the_rest(shared_daemon, product):
    finished = cli("send", "-", "--to", shared_daemon.url, input=f'{{"items": ["{product}"]}}\n\n{{"items": 3}}\n')
    assert finished.returncode == 1
    assert "line 3" in finished.stderr
    assert count_of(shared_daemon, product) == 1


def test_send_names_a_missing_file(shared_daemon):
    assert "nowhere.csv" in error_of(cli("send", "nowhere.csv", "--to", shared_daemon.url))


def test_a_full_redis_defers_producers_and_loses_nothing(start_redis, start_daemon):
    server = start_redis()
    daemon = start_daemon("--redis", server.url)
    baskets = data.shop(300)
    daemon.post(baskets)
    server.client.config_set("maxmemory", server.client.info("memory")["used_memory"] // 2)
    refused = daemon.http.post("/v1/events", json={"items": ["a"]})
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
    daemon.assert_exact(baskets)
    server.client.config_set("maxmemory", 0)
    daemon.post(baskets)
    daemon.assert_exact(baskets * 2)
