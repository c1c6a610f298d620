"""A data folder of each format opens whole. `python -m tests.daemon.test_stored_format` adds the current one's."""

import shutil
import tempfile
from pathlib import Path

import pytest

from streamarm.store.packing import STORE_FORMAT
from streamarm.times import timestamp
from tests.support.servers import Daemon, eventually

FOLDERS = Path(__file__).parents[1] / "stored"
FLAGS = ["--window=60", "--min-count=3", "--split-by=store", "--checkpoint-every=100ms", "--history-every=50ms"]
BUNDLED_SERVER = {"PATH": ""}
BASKETS = [[name for at, name in enumerate("abcdé") if number * 7 % 32 >> at & 1] for number in range(2200)]
SALES = [{"id": n, "ts": 1.7e9 + n, "items": items, "attrs": {"store": n % 2}} for n, items in enumerate(BASKETS)]
EDITS = [{"id": 2199, "void": True}, {**SALES[2198], "version": 1, "items": [{"id": "a", "qty": 2}]}]
WINDOW = [*BASKETS[2140:2198], ["a"]]


def opened(name, start_daemon, tmp_path, *flags):
    shutil.copytree(FOLDERS / name, tmp_path / "streamarm-data")
    return start_daemon(*flags, env=BUNDLED_SERVER)


@pytest.mark.parametrize("number", range(1, STORE_FORMAT + 1))
def test_it_opens_whole(number, start_daemon, tmp_path):
    daemon = opened(f"format-{number}", start_daemon, tmp_path, *FLAGS)
    # The migration to format 2 rebuilds the checkpoint, and publishes the same rules once more.
    assert daemon.assert_exact(WINDOW)["version"] == (4 if number == 1 else 3)
    eventually(lambda: daemon.get("status")["resumed_from"] == (None if number == 1 else 2202))
    daemon.assert_exact(WINDOW[::2], view="default/0")
    history = daemon.get("history", antecedent="a", consequent="b")["history"]
    assert {point["baskets"] for point in history} >= {60, 59}
    daemon.post([SALES[2100], SALES[2199], {"items": ["b", "c"], "attrs": {"store": 1}}])
    daemon.assert_exact([*WINDOW[1:], ["b", "c"]])
    assert daemon.get("status")["outcomes"]["counted"] == 2201


def test_what_format_1_had_stripped_is_stated_and_can_be_sent_again(start_daemon, tmp_path):
    daemon, kept = opened("format-1", start_daemon, tmp_path, "--window=all"), [*BASKETS[1024:2198], ["a"]]
    assert daemon.assert_exact(kept)["window"]["complete_after"] == timestamp(int(SALES[1023]["ts"]) * 10**6)
    assert daemon.outcomes(SALES[:2198]) == {"counted": 1024, "duplicate": 1174}
    daemon.assert_exact(BASKETS[:1024] + kept)


def test_format_1_keeps_its_times_and_outcomes(start_daemon, tmp_path):
    """Written by the first release, with a window of 100s. It was sent SALES; three baskets without a time, which took
    the newest; the first sale again, whose items were stripped by then; and the last one with other quantities.
    """
    daemon, window = (
        opened("format-1-untimed", start_daemon, tmp_path, "--window=100s"),
        BASKETS[2100:] + [["untimed"]] * 3,
    )
    for _ in range(2):
        daemon.assert_exact(window)
        outcomes = daemon.get("status")["outcomes"]
        assert (outcomes["counted"], outcomes["duplicate"], outcomes["conflict"]) == (2203, 2, 0)
        daemon.kill()
        daemon.start()
    assert daemon.http.get("/v1/dead-letters").json()["total"] == 0
    daemon.stop()
    start_daemon("--window=all", env=BUNDLED_SERVER).assert_exact(BASKETS[1024:] + [["untimed"]] * 3)


def write_folder():
    with tempfile.TemporaryDirectory() as folder:
        with Daemon(folder, *FLAGS, env=BUNDLED_SERVER) as daemon:
            daemon.get("status")
            for events, end in ((SALES, 2200), (EDITS, 2202)):
                daemon.post(events)
                eventually(lambda end=end: daemon.get("status")["checkpoint"] == end)
                daemon.get("status", view="default/0")
        transient = shutil.ignore_patterns("*.lock", "*.log", "*.pid", "*.sock")
        shutil.copytree(Path(folder, "streamarm-data"), FOLDERS / f"format-{STORE_FORMAT}", ignore=transient)


if __name__ == "__main__":
    write_folder()
