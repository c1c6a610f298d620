"""Wrong clocks, windows and receipt numbers lose nothing, and are reported."""

import json
import os
import re
import shlex
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from tests.support import data
from tests.support.commands import run
from tests.support.servers import eventually

DAY, YEAR_2001, YEAR_2011 = 86_400, 978_307_200, 1_293_840_000
QUICK = ("--checkpoint-every", "100ms")


def export_of_2011(total=3300):
    """Ten baskets a day."""
    return [
        {"id": f"r{n}", "ts": YEAR_2011 + n * DAY // 10, "items": items} for n, items in enumerate(data.shop(total))
    ]


def saved(folder, events):
    (folder / "export.jsonl").write_text("\n".join(map(json.dumps, events)))
    return folder / "export.jsonl"


def items(events):
    return [event["items"] for event in events]


def test_baskets_without_a_time_take_their_arrival_among_dated_ones(start_daemon):
    daemon, baskets = start_daemon(), data.shop(500)
    daemon.post([{"items": ["old"], "ts": time.time() - 45 * DAY}, *baskets, {"items": ["new"], "ts": time.time()}])
    daemon.assert_exact([*baskets, ["new"]])


def test_one_old_basket_does_not_stop_the_window(start_daemon):
    daemon = start_daemon("--window", "1s")
    daemon.post([{"items": ["old"], "ts": YEAR_2001}, ["first"]])
    time.sleep(1.1)
    daemon.post([["second"]])
    daemon.assert_exact([["second"]])


def test_send_stops_before_an_export_that_would_be_late(start_daemon, tmp_path):
    daemon, path = start_daemon(), saved(tmp_path, events := export_of_2011(300))
    daemon.post([["trial"]])
    error = run("send", path, "--to", daemon.url).error
    assert "300 events would be late. They date from 2011-01-01" in error
    assert daemon.get("status")["position"] == 1
    assert "(300 late)" in run("send", path, "--to", daemon.url, "--allow-late").error
    daemon.stop()
    daemon = start_daemon(*re.search(r"--window \d+d", error)[0].split())
    daemon.assert_exact([["trial"], *items(events)])
    assert daemon.export(outcome="late") == []


def test_widening_brings_an_export_back(start_daemon, tmp_path):
    daemon, path = start_daemon(*QUICK), saved(tmp_path, events := export_of_2011())
    assert "the window of 30d holds 300 baskets" in run("send", path, "--to", daemon.url).err
    assert "(3,300 duplicate)" in run("send", path, "--to", daemon.url).err
    time.sleep(1.5)
    daemon.stop()
    assert start_daemon("--window", "all").assert_exact(items(events))["window"]["complete_after"] is None


def test_the_log_names_a_mistyped_year_and_its_command_restores_the_window(start_daemon):
    daemon, events = start_daemon(*QUICK), export_of_2011()
    events[2000] |= {"id": "it's 7", "ts": events[2000]["ts"] + 3653 * DAY}
    assert daemon.outcomes(events) == {"counted": 2001, "late": 1299}
    eventually(lambda: """which ends with the event "it's 7" of 2021""" in daemon.log)
    command = shlex.split(re.search(r"run: streamarm (.*)", daemon.log)[1])
    assert run(*command, "--yes", "--url", daemon.url).err == "1 event erased\n"
    daemon.assert_exact(items(events[-300:]))


def test_a_till_whose_clock_is_years_behind(start_daemon):
    daemon, sale = start_daemon(), {"id": "slow", "items": ["tea"], "ts": YEAR_2001}
    daemon.post([["now"]])
    assert daemon.outcomes([sale, ["now"]]) == {"counted": 1, "late": 1}
    assert daemon.outcomes([sale | {"version": 1, "ts": time.time()}]) == {"late": 1}
    eventually(lambda: "late, so not counted, such as the event 'slow' of 2001" in daemon.log)
    assert run("erase", "--outcome", "late", "--yes", "--url", daemon.url).err == "2 events erased\n"
    assert daemon.outcomes([sale | {"ts": time.time()}]) == {"counted": 1}
    daemon.assert_exact([["now"], ["now"], ["tea"]])


def test_receipt_numbers_that_restart_daily(start_daemon, tmp_path):
    daemon, baskets = start_daemon(), data.shop(18_000, products=5)
    events = [
        {
            "items": [*basket, {"id": "bag", "qty": 2.0}],
            "id": str(n % 6000),
            "ts": f"2011-01-0{1 + n // 6000}T09:00:00Z",
            "attrs": {"till": 1},
        }
        for n, basket in enumerate(baskets)
    ]
    assert "(6,000 counted, 12,000 conflict)" in run("send", saved(tmp_path, events), "--to", daemon.url).error
    daemon.kill()
    exported = run("export", "--outcome", "conflict", "--url", daemon.start().url).out
    assert list(map(json.loads, exported.splitlines())) == events[6000:]


def test_each_sender_is_told_the_outcomes_of_its_own_body(start_daemon, tmp_path):
    (tmp_path / "streamarm.toml").write_text('[views.one]\nfilter = "store=1"')
    daemon = start_daemon("--feed", "segment")
    daemon.post([["now"]])

    def till(late):
        events = [{"items": ["a"], "ts": YEAR_2001}] * late + [["a"]] * 700 + [{"items": 3}]
        return [daemon.outcomes(events) for _ in range(5)]

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(till, (1, 2, 3))) == [[{"counted": 700, "late": late}] * 5 for late in (1, 2, 3)]
    assert daemon.outcomes([["a"], {"items": ["a"], "attrs": {"store": 1}}], view="one") == {
        "counted": 1,
        "filtered": 1,
    }
    order = {"event": "Order Completed", "properties": {"order_id": 1, "products": [{"sku": "tea"}]}}
    assert daemon.http.post("/v1/feeds/segment?wait=true&own=1", json=[order] * 2).json()["outcomes"]["duplicate"] == 1
    position = daemon.get("status")["position"]
    assert daemon.http.post("/v1/events?wait=true&view=none", json={"items": ["a"]}).status_code == 404
    assert daemon.get("status")["position"] == position


def test_the_grace_shrinks_before_ingest_pauses(start_redis, start_daemon):
    server, baskets = start_redis("--maxmemory", "12mb"), data.shop(1000)
    daemon = start_daemon("--redis", server.url, "--window", 1000, "--retention", 1000, "--full-pass-every", "100ms")

    def sales(number):
        ids = (os.urandom(50).hex() if number else n for n in range(1000))
        return [{"id": each, "items": basket} for each, basket in zip(ids, baskets, strict=True)]

    for number in range(250):
        assert daemon.outcomes(sales(number)) == {"counted": 1000}
    assert "the 7 days of grace shrink" in daemon.log
    # Trims and full passes take turns, so passes go on once trimming has begun.
    passes = daemon.get("status")["full_passes"]
    for number in range(250, 260):
        daemon.outcomes(sales(number))
    eventually(lambda: daemon.get("status")["full_passes"] > passes)
    assert 0 < daemon.assert_exact(baskets)["baskets"] < daemon.get("status")["trimmed_early"]
    assert daemon.outcomes(sales(0)) == {"counted": 1000}
    daemon.stop()
    daemon = start_daemon("--redis", server.url, "--window", 10**6)
    status = daemon.get("status")
    assert 1000 < status["baskets"] < 250_000
    assert datetime.fromisoformat(status["window"]["complete_after"]).timestamp() > time.time() - 400
