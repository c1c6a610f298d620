import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import httpx
import pytest

import streamarm
from tests.support import data, oracle
from tests.support.commands import run
from tests.support.model import Model
from tests.support.servers import Daemon, cli, eventually
from tests.support.stored import everything_in

CONFIG = """
window = 300
min_count = 3
checkpoint_every = "100ms"
history_every = "50ms"
[views.each]
window = "all"
min_count = 3
split_by = "customer"
[views.who]
window = "all"
min_count = 3
dimensions = ["customer"]
"""
SECRETS = (b"secret-customer", b"secret-item", b"secret-receipt")


def sales(total=600):
    events = [{"id": n, "items": items, "attrs": {"customer": f"c{n % 3}"}} for n, items in enumerate(data.shop(total))]
    for event in events[::10]:
        event |= {"id": f"secret-receipt-{event['id']}", "attrs": {"customer": "secret-customer"}}
        event["items"] += ["secret-item"]
    return events


def assert_views_hold(daemon, events):
    model = Model()
    for event in events:
        model.apply(event, 0)
    daemon.assert_exact(model.window(baskets=300))
    daemon.assert_exact(model.window(), view="each")
    own = [record["items"] for record in model.records() if record["event"]["attrs"]["customer"] == "c1"]
    daemon.assert_exact(own, view="each/c1")


def stored(daemon):
    with daemon.embedded() as client:
        found = everything_in(client, daemon.folder / "streamarm-data")
    return [secret for secret in SECRETS if secret in found]


def erase(daemon, *selection):
    return run("erase", *selection, "--yes", "--url", daemon.url)


@pytest.mark.parametrize("path", [None, ""], ids=["installed server", "bundled server"])
def test_a_customer_is_gone_from_all_that_is_stored(start_daemon, tmp_path, path):
    (tmp_path / "streamarm.toml").write_text(
        CONFIG + '[feeds.later]\nid = "id"\nts = "ts"\nlines = "items"\nattrs = "attrs"\nschedule = true'
    )
    daemon, events = start_daemon(env=None if path is None else {"PATH": path}), sales()
    corrections = [
        {"id": events[0]["id"], "void": True},
        {"id": events[10]["id"], "version": 1, "items": ["secret-item"]},
        events[20] | {"items": ["in conflict"]},
        events[30] | {"items": 5},
    ]
    for start in range(0, 600, 200):
        daemon.outcomes(events[start : start + 200])
        time.sleep(0.3)
    daemon.post([*corrections, {"items": 7}])
    daemon.http.post("/v1/events", content=b'{"attrs": {"customer": "secret-customer"}, "items": [')
    daemon.http.post("/v1/feeds/later", json=events[0] | {"ts": time.time() + 9000}).raise_for_status()
    with daemon.embedded() as client:
        client.xadd("streamarm:events", {"data": json.dumps(events[40])})
    daemon.get("status", view="each/secret-customer")
    assert stored(daemon) == list(SECRETS)

    with streamarm.subscribe(daemon.url, view="who") as updates:
        next(updates)
        done = erase(daemon, "--where", "customer=secret-customer")
        assert done.err == "64 events and 3 dead letters and 1 scheduled event erased\n"
        assert stored(daemon) == []
        answer = daemon.get("rules", view="who", limit=0)
        update = next(each for each in updates if each.version == answer["version"])
        assert oracle.as_rules(update.rules) == oracle.as_rules(answer["rules"])
    kept = [event for event in events if "secret-item" not in event["items"]]
    assert_views_hold(daemon, kept)
    assert daemon.http.get("/v1/rules?view=each/secret-customer").status_code == 404
    assert daemon.http.get("/v1/dead-letters").json()["total"] == 1
    assert daemon.outcomes(events[::10]) == {"counted": 60}
    assert_views_hold(daemon, kept + events[::10])


@pytest.mark.parametrize("seconds", [0, 0.15, 0.4])
def test_an_erasure_survives_a_crash_while_ingest_goes_on(start_daemon, tmp_path, seconds):
    (tmp_path / "streamarm.toml").write_text(CONFIG)
    daemon, sent, is_done = start_daemon(), sales(), threading.Event()
    daemon.outcomes(sent)

    def till():
        while not is_done.wait(0.02):
            event = {"id": f"later-{len(sent)}", "items": ["p1", "p2"], "attrs": {"customer": "c1"}}
            eventually(lambda event=event: daemon.post([event]), ignoring=(httpx.HTTPError,))
            sent.append(event)

    with ThreadPoolExecutor() as pool:
        selling = pool.submit(till)
        try:
            assert daemon.http.post("/v1/erase?where=customer=secret-customer").json()["events"] == 60
            time.sleep(seconds)
            daemon.kill()
            daemon.start()
            eventually(lambda: not daemon.get("status")["erasing"])
        finally:
            is_done.set()
    selling.result()
    assert stored(daemon) == []
    assert_views_hold(daemon, [event for event in sent if "secret-item" not in event["items"]])


def test_it_asks_first_and_refuses_an_empty_selection(start_daemon):
    daemon = start_daemon()
    daemon.post(sales(100))
    assert "say what to erase" in erase(daemon).error
    assert daemon.http.post("/v1/erase").status_code == 400
    assert "no event matches" in erase(daemon, "--where", "customer=nobody").error
    assert "2027-01-31" in erase(daemon, "--from", "1/2/2027").error
    for answer, left in (("n", 100), ("y", 99)):
        done = cli("erase", "--id", 1, "--url", daemon.url, input=f"{answer}\n")
        assert done.stderr.startswith("Erase 1 event for good?")
        assert (done.returncode, len(daemon.export())) == (int(answer == "n"), left)


def test_erasing_a_day_of_rubbish_undoes_its_edits_and_voids(start_daemon):
    daemon = start_daemon()
    good = [event | {"ts": "2011-01-01T12:00:00Z"} for event in sales(200)]
    rubbish = [{"id": 1, "void": True}, {"id": 2, "version": 1, "items": ["x"]}, {"id": "new", "items": ["x"]}]
    corrected = {"id": "new", "items": ["y"], "ts": "2011-01-03T00:00:00Z"}
    daemon.post([*good, *(event | {"ts": "2011-01-02T00:00:00Z"} for event in rubbish), corrected])
    assert erase(daemon, "--from", "2011-01-02", "--until", "2011-01-03").err == "3 events erased\n"
    daemon.assert_exact([event["items"] for event in (*good, corrected)])


def test_export_selects_as_plain_code_does_and_can_be_sent(start_daemon, running, tmp_path):
    chance, daemon, model = random.Random(0), start_daemon("--window", "2d"), Model()
    events = [
        {
            "items": items,
            "id": str(chance.randrange(400)),
            "version": chance.randint(1, 3),
            "attrs": {"store": chance.randrange(3), "vip": chance.random() < 0.5},
        }
        | {"ts": f"2011-01-0{chance.randint(1, 5)}T10:00:00Z"}
        for items in data.shop(900)
    ]
    outcomes = [
        model.apply(e | {"ts": datetime.fromisoformat(e["ts"]).timestamp()}, 2e9, seconds=2 * 86_400) for e in events
    ]
    for start in range(0, 900, 100):
        daemon.post(events[start : start + 100])
    for query, is_chosen in (
        ({}, lambda event, _: True),
        ({"where": ["store=0", "store=2", "vip=true"]}, lambda e, _: e["attrs"]["store"] != 1 and e["attrs"]["vip"]),
        ({"id": ["7", "8", "9"]}, lambda event, _: event["id"] in ["7", "8", "9"]),
        ({"from": "2011-01-02T11:00+01:00", "until": "2011-01-04T10:00"}, lambda event, _: event["ts"][9] in "23"),
        ({"outcome": ["late", "conflict"]}, lambda _, outcome: outcome in ("late", "conflict")),
    ):
        assert (
            daemon.export(**query) == [pair[0] for pair in zip(events, outcomes, strict=True) if is_chosen(*pair)] != []
        )
    assert run("export", "--url", daemon.url, "-o", tmp_path / "all.jsonl").err == "900 events exported\n"
    other = running(Daemon(tmp_path / "other", "--window", "2d"))
    assert "900 events accepted" in run("send", tmp_path / "all.jsonl", "--to", other.url).error
    other.assert_exact(model.window(seconds=2 * 86_400))
