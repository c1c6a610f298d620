import json
import signal
import subprocess

from tests.support import data, oracle
from tests.support.servers import STREAMARM

FLAGS = ("--window", "200", "--min-support", "3%")


def apply(rules, kind, update):
    if kind == "snapshot":
        return oracle.as_rules(update["rules"])
    removed = oracle.as_rules(update["removed"])
    kept = {key: counts for key, counts in rules.items() if key not in removed}
    return kept | oracle.as_rules(update["added"]) | oracle.as_rules(update["changed"])


def test_snapshot_plus_deltas_equals_the_rules(start_daemon):
    daemon, rules = start_daemon(*FLAGS), {}
    with daemon.updates() as updates:
        kind, first_id, update = next(updates)
        assert (kind, update["rules"]) == ("snapshot", [])
        for seed in range(12):
            daemon.post(data.shop(70, seed // 3))
            current, version = daemon.rules(), update["version"]
            kind, _, update = next(updates)
            assert (kind, update["version"]) == ("delta", version + 1)
            assert (rules := apply(rules, kind, update)) == current
    with daemon.updates(first_id) as updates:
        assert [next(updates)[0] for _ in range(12)] == ["delta"] * 12
    with daemon.updates("another-3-00000000") as updates:
        kind, _, update = next(updates)
        assert (kind, apply({}, kind, update)) == ("snapshot", rules)


def test_the_stream_alone_gives_the_rules_and_stays_bounded(start_redis, start_daemon):
    server = start_redis("--maxmemory", "6mb")
    daemon = start_daemon("--redis", server.url, "--window", "200", "--min-count", "2")
    for seed in range(40):
        daemon.post(data.shop(100, seed))
        current = daemon.rules()
    entries = [fields for _, fields in server.client.xrange("streamarm:updates:default")]
    assert entries[0][b"type"] == b"snapshot"
    assert int(entries[0][b"version"]) > 1
    rules = {}
    for fields in entries:
        update = json.loads(fields[b"data"])
        for left, right, *_ in update.get("removed", ()):
            del rules[tuple(left), tuple(right)]
        for left, right, *counts in (row for key in ("rules", "added", "changed") for row in update.get(key, ())):
            rules[tuple(left), tuple(right)] = tuple(counts)
    assert rules == current


def test_watch_follows_across_a_restart(start_daemon):
    daemon = start_daemon(*FLAGS)
    command = [*STREAMARM, "watch", "--url", daemon.url, "--format", "jsonl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as watch:
        try:
            assert json.loads(watch.stdout.readline())["type"] == "snapshot"
            assert daemon.stop() == 0
            daemon.start().post(data.shop(100))
            update = json.loads(watch.stdout.readline())
            assert (update["type"], oracle.as_rules(update["added"])) == ("delta", daemon.rules())
        finally:
            watch.send_signal(signal.SIGINT)
    assert watch.returncode == 0
