import itertools
import json
import signal

import streamarm
from tests.support import data
from tests.support.commands import run
from tests.support.servers import eventually

BASKETS = data.shop(400)


def hang_up(daemon, text):
    (daemon.folder / "streamarm.toml").write_text(text)
    before = len(daemon.log)
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: "the settings " in daemon.log[before:])


def windows(daemon):
    return {name: daemon.get("status", view=name)["window"]["size"] for name in daemon.get("status")["views"]}


def test_a_view_is_added_changed_and_removed_over_http(start_daemon, redis_server):
    daemon = start_daemon("--redis", redis_server.url)
    daemon.post([{"items": items, "attrs": {"store": 1}} for items in BASKETS])
    settings = {"window": 100, "min_support": "5%", "split_by": "store"}
    assert daemon.define("new", **settings) == settings == daemon.http.get("/v1/views/new").json()
    assert daemon.assert_exact(BASKETS[-100:], view="new/1")["min_count"] == 5
    with streamarm.subscribe(daemon.url, view="new") as updates:
        assert next(updates).baskets == 100
        daemon.define(
            "new", **{"window": 200, "min-count": 7, "taxonomy": {"columns": ["aisle"], "rows": {"x": ["y"]}}}
        )
        assert daemon.assert_exact(BASKETS[-200:], view="new")["min_count"] == 7
        assert next(updates).baskets == 200
    assert daemon.log.count("view default: mining") == 1
    daemon.kill()
    daemon.start().assert_exact(BASKETS[-200:], view="new")
    assert "kept as Redis defines them, not as these settings do: new" in daemon.log
    assert daemon.http.delete("/v1/views/new").json() == {"deleted": 1}
    for method, path in (("GET", "views/new"), ("DELETE", "views/new"), ("GET", "rules?view=new&wait=true")):
        assert daemon.http.request(method, f"/v1/{path}").status_code == 404
    assert redis_server.client.keys("*new*") == []
    assert daemon.http.delete("/v1/views/default").status_code == 400


def test_a_bad_definition_is_refused_and_the_old_one_stands(start_daemon, tmp_path):
    (tmp_path / "levels.csv").write_text("item,aisle\np0,secret\np1,secret\n")
    daemon = start_daemon()
    daemon.define("kept", window=5)
    odd = (True, -1, 1e400, [[]], {"a": {}}, "\0")
    bodies = [
        {"taxonomy": "levels.csv"},
        {"catalogue": "levels.csv"},
        {"timezone": "../../etc/passwd"},
        {"period": "1d"},
        [],
        7,
    ]
    bodies += [
        {name: value}
        for name in ("window", "min_support", "max_rules", "bins", "taxonomy", "timezone")
        for value in odd
    ]
    for body in [
        *map(json.dumps, bodies),
        '{"filter": {"a": {}}}',
        '{"exclude": [[]]}',
        "{",
        "",
        '{"filter":' + "[" * 10**5,
    ]:
        answer = daemon.http.put("/v1/views/kept", content=body)
        assert answer.status_code == 400, body
    assert daemon.http.put("/v1/views/a:b", json={}).status_code == 400
    hang_up(daemon, "[views.kept]\nwindow = 6\n[views.bad]\nwindow = 'soon'")
    assert "the settings stay as they were: view bad" in daemon.log
    assert windows(daemon) == {"default": "30d", "kept": "5"}


def test_the_last_change_wins_between_the_file_and_http(start_daemon, tmp_path):
    (tmp_path / "streamarm.toml").write_text("[views.a]\nwindow = 1\n[views.b]\nwindow = 2\n[views.c]\nwindow = 3")
    daemon = start_daemon("--window", 9)
    daemon.define("a", window=10)
    daemon.define("b", window=20)
    daemon.stop()
    assert windows(daemon.start()) == {"default": "9", "a": "10", "b": "20", "c": "3"}
    hang_up(daemon, "window = 8\n[views.a]\nwindow = 11\n[views.d]\nwindow = 4")
    eventually(lambda: windows(daemon) == {"default": "9", "a": "11", "b": "20", "d": "4"}, ignoring=(AssertionError,))
    daemon.stop()
    (tmp_path / "streamarm.toml").unlink()
    assert windows(daemon.start()) == {"default": "9", "a": "11", "b": "20", "d": "4"}


def test_miners_without_settings_share_a_view_that_an_api_worker_defined(start_daemon, redis_server, tmp_path):
    *miners, front = (
        start_daemon("--redis", redis_server.url, *roles)
        for roles in (["--role=miner"], ["--role=miner"], ["--role=api", "--role=ingest"])
    )
    front.post(BASKETS)
    front.define("short", window=50)
    front.assert_exact(BASKETS[-50:], view="short")
    eventually(lambda: all(": mining" in miner.log for miner in miners))
    run("backup", tmp_path / "backup", "--url", front.url)
    run("restore", tmp_path / "backup", "--redis", redis_server.url, "--prefix", "copy")
    start_daemon("--redis", redis_server.url, "--prefix", "copy").assert_exact(BASKETS[-50:], view="short")


def test_a_mistyped_prefix_gets_a_hint(start_daemon):
    daemon = start_daemon()
    daemon.post(BASKETS)
    daemon.stop()
    assert "is empty" not in daemon.log
    assert (
        "'streamram' is empty, but this Redis has events under 'streamarm'" in start_daemon("--prefix", "streamram").log
    )


def test_each_token_allows_its_own_routes(start_daemon, monkeypatch, tmp_path):
    tokens = {"STREAMARM_TOKEN": "all", "STREAMARM_READ_TOKEN": "read", "STREAMARM_INGEST_TOKEN": "ingest"}
    daemon = start_daemon("--feed", "segment", env=tokens)
    needs = {
        "read": [
            "GET /v1/rules",
            "GET /v1/itemsets",
            "GET /v1/status",
            "GET /v1/recommend",
            "GET /v1/history",
            "GET /v1/updates?x",
            "GET /metrics",
        ],
        "ingest": ["POST /v1/events", "POST /v1/feeds/segment"],
        "all": [
            "GET /v1/dead-letters",
            "DELETE /v1/dead-letters",
            "GET /v1/export",
            "POST /v1/erase",
            "GET /v1/backup",
            "GET /v1/views/a",
            "PUT /v1/views/a",
            "DELETE /v1/views/a",
        ],
    }
    for needed, routes in needs.items():
        for route, token in itertools.product(routes, [*needs, "wrong"]):
            code = daemon.http.request(*route.split(), headers={"Authorization": f"Bearer {token}"}).status_code
            expected = 401 if token == "wrong" else None if token in (needed, "all") else 403
            assert (code if code in (401, 403) else None) == expected, (route, token)
    (tmp_path / "baskets.csv").write_text("tea,jam\n" * 6)
    monkeypatch.setenv("STREAMARM_INGEST_TOKEN", "ingest")
    assert "6 counted" in run("send", tmp_path / "baskets.csv", "--to", daemon.url).err
    assert "it needs STREAMARM_READ_TOKEN or STREAMARM_TOKEN" in run("rules", "--url", daemon.url).error
    monkeypatch.setenv("STREAMARM_READ_TOKEN", "read")
    assert "jam => tea" in run("rules", "--url", daemon.url).out
