import threading
from concurrent.futures import ThreadPoolExecutor

from tests.support import data
from tests.support.commands import run
from tests.support.servers import Daemon, cli

EVENTS = [{"id": number, "items": items} for number, items in enumerate(data.shop(3000))]


def test_a_backup_under_load_goes_from_redis_to_valkey_and_back(start_redis, start_daemon, running, tmp_path):
    server, is_done = start_redis(), threading.Event()
    daemon = start_daemon("--redis", server.url, "--window", "all")
    daemon.post([*EVENTS, {"id": 0, "void": True}, {"items": 3}])
    server.client.hset("streamarm:kafka:offsets", "baskets:0", 17)

    def till():
        while not is_done.is_set():
            daemon.post([["tea", "jam"]] * 7)

    with ThreadPoolExecutor() as pool:
        selling = pool.submit(till)
        done = run("backup", tmp_path / "first", "--url", daemon.url)
        is_done.set()
    selling.result()
    assert "MB written" in done.err
    assert (tmp_path / "first").stat().st_mode & 0o077 == 0

    folder, bundled = tmp_path / "valkey", {"PATH": ""}
    assert not cli("restore", tmp_path / "first", "--data-dir", folder / "streamarm-data", env=bundled).returncode
    copy = running(Daemon(folder, "--window", "all", env=bundled))
    later = copy.get("status")["position"] - 3001
    assert later % 7 == 0
    baskets = [event["items"] for event in EVENTS[1:]] + [["tea", "jam"]] * later
    copy.assert_exact(baskets)
    assert copy.outcomes(EVENTS[:5]) == {"voided": 1, "duplicate": 4}
    assert copy.http.get("/v1/dead-letters").json() == daemon.http.get("/v1/dead-letters").json()

    run("backup", tmp_path / "second", "--url", copy.url)
    assert "not empty" in run("restore", tmp_path / "second", "--redis", server.url).error
    assert "restored" in run("restore", tmp_path / "second", "--redis", server.url, "--prefix", "back").err
    start_daemon("--redis", server.url, "--prefix", "back", "--window", "all").assert_exact(baskets)
    assert server.client.hget("back:kafka:offsets", "baskets:0") == b"17"


def test_a_damaged_backup_restores_nothing(start_daemon, redis_server, tmp_path):
    daemon, path = start_daemon(), tmp_path / "backup"
    daemon.post(EVENTS)
    run("backup", path, "--url", daemon.url)
    whole = path.read_bytes()
    flipped = whole[:5000] + bytes([whole[5000] ^ 4]) + whole[5001:]
    for damaged in (b"", b"{}", whole[: len(whole) // 2], whole[:-8], whole[:-16], flipped):
        path.write_bytes(damaged)
        assert "the backup cannot be read" in run("restore", path, "--redis", redis_server.url).error
        assert redis_server.client.keys() == []
    assert "another streamarm" in run("restore", path, "--data-dir", tmp_path / "streamarm-data").error
