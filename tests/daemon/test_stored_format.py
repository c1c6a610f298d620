"""A data folder of each format opens whole. `python -m tests.daemon.test_stored_format` adds the current one's."""

import shutil
import tempfile
from pathlib import Path

import pytest
import redis

from streamarm.store.packing import STORE_FORMAT
from tests.support.servers import Daemon, eventually

FOLDERS = Path(__file__).parents[1] / "stored"
FLAGS = ["--window=60", "--min-count=3", "--split-by=store", "--checkpoint-every=100ms", "--history-every=50ms"]
BUNDLED_SERVER = {"PATH": ""}
BASKETS = [[name for at, name in enumerate("abcdé") if number * 7 % 32 >> at & 1] for number in range(2200)]
SALES = [{"id": n, "ts": 1.7e9 + n, "items": items, "attrs": {"store": n % 2}} for n, items in enumerate(BASKETS)]
EDITS = [{"id": 2199, "void": True}, {**SALES[2198], "version": 1, "items": [{"id": "a", "qty": 2}]}]
WINDOW = [*BASKETS[2140:2198], ["a"]]


@pytest.mark.parametrize("number", [1])
def test_it_opens_whole(number, start_daemon, tmp_path):
    shutil.copytree(FOLDERS / f"format-{number}", tmp_path / "streamarm-data")
    daemon = start_daemon(*FLAGS, env=BUNDLED_SERVER)
    assert daemon.assert_exact(WINDOW)["version"] == 4
    daemon.assert_exact(WINDOW[::2], view="default/0")
    history = daemon.get("history", antecedent="a", consequent="b")["history"]
    assert [point["baskets"] for point in history[-2:]] == [59, 59]
    daemon.post([SALES[0], SALES[2199], {"items": ["b", "c"], "attrs": {"store": 1}}])
    daemon.assert_exact([*WINDOW[1:], ["b", "c"]])
    status = daemon.get("status")
    assert status["outcomes"]["counted"] == 2201


def write_folder():
    with tempfile.TemporaryDirectory() as folder:
        with Daemon(folder, *FLAGS, env=BUNDLED_SERVER) as daemon:
            daemon.get("status")
            for events, end in ((SALES, 2200), (EDITS, 2202)):
                daemon.post(events)
                eventually(lambda end=end: daemon.get("status")["checkpoint"] == end)
                daemon.get("status", view="default/0")
            client = redis.Redis(unix_socket_path=f"{folder}/streamarm-data/redis.sock")
            eventually(lambda: int(client.hget("streamarm:log", "stripped")))
        transient = shutil.ignore_patterns("*.lock", "*.log", "*.pid", "*.sock")
        shutil.copytree(Path(folder, "streamarm-data"), FOLDERS / f"format-{STORE_FORMAT}", ignore=transient)


if __name__ == "__main__":
    write_folder()
