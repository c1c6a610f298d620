"""No event, view or reader takes the rest down."""

import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

import streamarm
from streamarm.roles.api.readers import MAX_HEAVY_READS
from streamarm.store.memory import usable_memory
from tests.support import data, oracle
from tests.support.servers import Daemon, eventually


def patched(code):
    return sys.executable, "-c", f"{code}\nimport sys, streamarm.cli\nstreamarm.cli.main(['run', *sys.argv[1:]])"


def while_the_file_exists(action):
    """A daemon whose view with a window of 77 does this instead of mining."""
    return patched(f"""
import os, time, numpy
from streamarm.models.engine import Engine
from streamarm.roles.miner import miners
miners.STUCK_SECONDS, result = 1, Engine.result
def broken(engine):
    while engine.view.window.size == 77 and os.path.exists("fault"):
        {action}
    return result(engine)
Engine.result = broken""")


def in_stores(baskets, stores):
    return [
        {"items": items, "attrs": {"store": stores[n % len(stores)], "customer": n}} for n, items in enumerate(baskets)
    ]


def long_baskets(total):
    """Few of these give hundreds of thousands of rules."""
    return [[f"a product with a long name {(n + at) % 40}" for at in range(14)] for n in range(total)]


@pytest.mark.parametrize("method", ["clustered:3", "equal-depth:3", "1,100000000000000000000"])
def test_huge_numbers_are_binned(start_daemon, method):
    daemon = start_daemon("--bins", f"age={method}", "--full-pass-every", "100ms")
    daemon.post([{"items": ["tea"], "attrs": {"age": age}} for age in (20, 1e20, -1.7e308, 1.7e308, "1e999")] * 5)
    eventually(lambda: (daemon.get("status")["last_full_pass"] or {}).get("position") == 25)
    assert sum(count for items, count in daemon.itemsets().items() if len(items) == 2) == 20
    assert (daemon.get("status")["failures"], "Warning" in daemon.log) == (0, False)


@pytest.mark.parametrize(
    ("action", "cause"),
    [("1 / 0", "ZeroDivisionError"), ("numpy.empty(2**55)", "out of memory"), ("time.sleep(0.05)", "no progress")],
)
def test_a_failed_view_is_marked_and_retried_while_all_else_runs(running, tmp_path, action, cause):
    daemon, baskets = running(Daemon(tmp_path, program=while_the_file_exists(action))), data.shop(300)
    daemon.define("frail", window=77)
    daemon.outcomes([*baskets[:100], {"items": ["gone"], "id": "gone"}], view="frail")
    (tmp_path / "fault").touch()
    daemon.post(baskets[100:])
    assert cause in eventually(lambda: daemon.http.get("/v1/status?view=frail").json()["failure"])
    assert 'streamarm_view_failed{view="frail"} 1' in daemon.http.get("/metrics").text
    assert daemon.http.get("/v1/rules?view=frail&wait=true").status_code == 503
    assert daemon.is_ready()
    daemon.http.post("/v1/erase?id=gone").raise_for_status()
    eventually(lambda: not daemon.get("status")["erasing"])
    daemon.assert_exact(baskets)
    (tmp_path / "fault").unlink()
    eventually(lambda: daemon.http.get("/v1/rules?view=frail&wait=true").is_success)
    daemon.assert_exact(baskets[-77:], view="frail")
    assert daemon.get("status", view="frail")["failure"] is None
    assert "tried again in 1 s" in daemon.log
    assert ("Traceback" in daemon.log) == (cause == "ZeroDivisionError")


def test_another_miner_takes_a_view_whose_thread_is_stuck(running, redis_server, start_daemon, tmp_path):
    flags = "--redis", redis_server.url, "--window", 77
    stuck = running(Daemon(tmp_path / "stuck", *flags, program=while_the_file_exists("time.sleep(0.05)")))
    start_daemon(*flags, "--role", "miner")
    (tmp_path / "stuck/fault").touch()
    stuck.post(baskets := data.shop(77))
    eventually(lambda: stuck.http.get("/v1/rules").json()["baskets"] == 77)
    stuck.assert_exact(baskets)
    (tmp_path / "stuck/fault").unlink()


@pytest.mark.parametrize("flags", [(), ("--split-by", "store")], ids=["whole", "split"])
def test_what_views_publish_fits_their_share_and_never_stops_ingest(start_redis, start_daemon, flags):
    server, baskets = start_redis("--maxmemory", "32mb"), long_baskets(1200)
    given = "--min-support", "1%", "--history-every", "50ms", "--checkpoint-every", "100ms"
    daemon = start_daemon("--redis", server.url, *given, *flags)
    events = in_stores(baskets, list(range(7)))
    with streamarm.subscribe(server.url) as updates:
        for start in range(0, 1200, 100):
            daemon.outcomes(events[start : start + 100])
            for member in daemon.get("status")["members"]:
                daemon.get("status", view=member)
            of_views = [key for key in server.client.scan_iter() if not key.startswith(b"streamarm:log")]
            assert sum(server.client.memory_usage(key, samples=0) or 0 for key in of_views) < (32 << 20) / 4
        answer = daemon.assert_exact(baskets)
        assert answer["limited"]
        update = next(each for each in updates if each.version == answer["version"])
        assert oracle.as_rules(update.rules) == oracle.as_rules(answer["rules"]) != {}
    for store in range(7) if flags else ():
        assert daemon.assert_exact(baskets[store::7], view=f"default/{store}")["total"]


def test_readiness_and_a_metric_tell_when_ingest_is_refusing(start_redis, start_daemon):
    server = start_redis("--maxmemory", "32mb")
    daemon = start_daemon("--redis", server.url)
    server.client.setrange("ballast", 29 << 20, "x")
    assert daemon.http.post("/v1/events", json={"items": ["a"]}).status_code == 503
    assert "ingest is refusing" in daemon.http.get("/readyz").json()["error"]
    assert "streamarm_ingest_refusing 1" in daemon.http.get("/metrics").text
    server.client.delete("ballast")
    assert daemon.is_ready()


def test_a_quiet_split_view_with_recent_writes_nothing(start_daemon, redis_server):
    daemon = start_daemon("--redis", redis_server.url, "--split-by", "store", "--recent", "1d")
    daemon.outcomes(in_stores([["a"], ["b"]], ["x", "y"]))
    time.sleep(2)
    before = redis_server.client.hget("streamarm:view:default", "sequence")
    time.sleep(1.5)
    assert redis_server.client.hget("streamarm:view:default", "sequence") == before


def test_members_leave_with_their_baskets_or_their_setting(start_daemon, redis_server):
    def start(attribute):
        few = patched("import streamarm.roles.miner.members as m; m.MAX_MEMBERS = 3; m.PARTING_SECONDS = 1")
        return start_daemon("--redis", redis_server.url, "--window", 60, "--split-by", attribute, program=few)

    daemon, baskets = start("customer"), data.shop(60)
    daemon.outcomes(in_stores(baskets, ["a", "b", "c"]))
    daemon.get("status", view="default/0")
    daemon.stop()
    daemon = start("store")
    assert daemon.get("status")["members"] == ["default/a", "default/b", "default/c"]
    with streamarm.subscribe(daemon.url, view="default/a") as updates:
        assert next(updates).baskets == 20
        daemon.post(in_stores(baskets, ["c", "d", "e"]))
        assert next(updates).baskets == 0
        eventually(lambda: daemon.get("status")["members"] == ["default/c", "default/d", "default/e"])
        daemon.assert_exact(baskets[1::3], view="default/d")
        assert daemon.http.get("/v1/rules?view=default/a").status_code == 404
        assert [key for key in redis_server.client.keys("*default/*") if key[-1:] not in b"cde"] == []
        daemon.post(in_stores(baskets, ["a"]))
        assert next(updates).baskets == 60


def test_a_stores_name_stays_a_name(start_daemon):
    stores, baskets = ["x", "x:members", "x:history", "x:checkpoint", "a/b", "*", "{é} %s"], data.shop(140)
    daemon = start_daemon("--split-by", "store")
    daemon.post(in_stores(baskets, stores))
    for number, store in enumerate(stores * 2):
        daemon.assert_exact(baskets[number % 7 :: 7], view=f"default/{store}")
        assert daemon.get("status", view=f"default/{store}")["members"] == []
        assert daemon.get("history", view=f"default/{store}", antecedent="p0", consequent="p1")["history"]


def test_many_views_share_a_few_connections(start_daemon, redis_server, tmp_path):
    (tmp_path / "streamarm.toml").write_text("".join(f"[views.v{size}]\nwindow = {size}\n" for size in range(1, 151)))
    daemon = start_daemon("--redis", redis_server.url)
    daemon.post(baskets := data.shop(200))
    for size in range(1, 151, 7):
        daemon.assert_exact(baskets[-size:], view=f"v{size}")
    assert redis_server.client.info("clients")["connected_clients"] < 60
    assert "starts over" not in daemon.log


def test_large_answers_are_streamed_whole_and_heavy_reads_are_limited(start_daemon):
    daemon, baskets = start_daemon("--min-count", 5, "--max-length", 4), long_baskets(400)
    daemon.post(baskets)
    expected = streamarm.mine(baskets, min_count=5, max_length=4)
    assert len(expected) > 60_000
    assert list(daemon.rules(sort="count").items()) == list(oracle.as_rules(expected.query(sort="count")).items())
    page = daemon.get("rules", limit=55_000, offset=3, where="lift>1")["rules"]
    assert list(oracle.as_rules(page)) == list(oracle.as_rules(expected.query(where="lift>1", limit=55_000, offset=3)))
    assert len(daemon.http.get("/v1/rules?limit=0&format=csv").text.splitlines()) == len(expected) + 1

    queries = [{}, {"where": "count>5"}, {"where": "confidence>0.9"}]
    with ExitStack() as stack:
        followed = [stack.enter_context(streamarm.subscribe(daemon.url, **query)) for query in queries]
        for more in ([], long_baskets(70), [["other"]] * 600):
            daemon.post(more)
            for query, updates in zip(queries, followed, strict=True):
                assert oracle.as_rules(next(updates).rules) == daemon.rules(**query)

    with ExitStack() as stack:
        for _ in range(MAX_HEAVY_READS):
            stalled = stack.enter_context(socket.create_connection(("127.0.0.1", int(daemon.address.split(":")[1]))))
            stalled.sendall(b"GET /v1/rules?limit=0&measures=all HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert stalled.recv(12) == b"HTTP/1.1 200"
        assert "heavy reads" in daemon.http.get("/v1/rules?limit=0").json()["error"]
        assert daemon.outcomes([["still"]]) == {"counted": 1}
    eventually(lambda: daemon.http.get("/v1/recommend?item=other&significant=0.05&sort=improvement").is_success)


def test_a_browser_is_asked_to_come_back_rather_than_refused(start_daemon, redis_server):
    daemon = start_daemon("--redis", redis_server.url)
    redis_server.kill()
    answer = daemon.http.get("/v1/updates", headers={"Accept": "text/event-stream"})
    assert (answer.status_code, answer.headers["Content-Type"]) == (200, "text/event-stream")
    assert "retry: 1000" in answer.text
    assert daemon.http.get("/v1/updates").status_code == 503


def test_kernels_compile_without_a_folder_for_their_cache(tmp_path):
    code = """
import numba.core.caching as caching
def refuse(locator):
    raise PermissionError
caching._CacheLocator.ensure_cache_path = refuse
import numpy
from streamarm.mining.baskets import without_repeats
print(without_repeats(numpy.int32([3]), numpy.int32([1, 0, 1]), 2).items)"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[1 0]\n"


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/", {"memory.max": "5000"}),
        (
            "0::/system.slice/shop.service",
            {"system.slice/memory.max": "5000", "system.slice/shop.service/memory.max": "max"},
        ),
        ("5:cpu:/docker/a\n4:memory:/docker/a", {"memory/memory.limit_in_bytes": "5000"}),
    ],
)
def test_the_embedded_redis_is_sized_by_the_containers_limit(tmp_path, groups, files):
    assert usable_memory(tmp_path) > 2**28
    for name, text in {
        "proc/self/cgroup": groups,
        **{f"sys/fs/cgroup/{name}": text for name, text in files.items()},
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert usable_memory(tmp_path) == 5000
