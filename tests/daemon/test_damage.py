"""A damaged data folder is never taken for a whole one."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import damage, data
from tests.support.servers import STREAMARM, eventually

EVENTS = [{"id": number, "items": items} for number, items in enumerate(data.shop(9000))]
BASKETS = [event["items"] for event in EVENTS]


@pytest.fixture
def daemon(start_daemon):
    """It has taken three blocks, and is down."""
    daemon = start_daemon()
    for start in range(0, 9000, 3000):
        daemon.outcomes(EVENTS[start : start + 3000])
    daemon.stop()
    return daemon


def test_a_file_that_was_cut_in_half(daemon, tmp_path):
    damage.cut_in_half(tmp_path)
    error = damage.refusal(tmp_path)
    assert error == damage.refusal(tmp_path)
    left = int(re.search(r"holds (\d),000 of 9,000 acknowledged events", error)[1]) * 1000
    assert f"{9000 - left:,} are missing" in damage.repair(tmp_path)
    daemon.start().assert_exact(BASKETS[:left])
    daemon.post(EVENTS)
    daemon.assert_exact(BASKETS)


def test_a_torn_write_that_nobody_acknowledged(daemon, tmp_path):
    damage.tear_a_write(damage.appended_file(tmp_path))
    daemon.start().assert_exact(BASKETS)


def test_a_missing_manifest(daemon, tmp_path):
    def files():
        return {
            path: (path.stat().st_mtime_ns, path.stat().st_size) for path in (tmp_path / "streamarm-data").rglob("*")
        }

    damage.lose_the_manifest(tmp_path)
    before = files()
    assert "appendonly.aof.manifest is missing" in damage.refusal(tmp_path)
    assert files() == before
    assert "rebuilt" in damage.repair(tmp_path)
    daemon.start().assert_exact(BASKETS)
    daemon.stop()
    assert damage.repair(tmp_path).endswith("nothing is damaged\n")
    shutil.rmtree(tmp_path / "streamarm-data/appendonlydir")
    assert "9,000 acknowledged events" in damage.refusal(tmp_path)


def test_a_flipped_bit(daemon, tmp_path):
    damage.flip_a_bit_in_the_last_block(tmp_path)
    error = damage.failure(daemon)
    assert "events 6,001 to 9,000 of the log are damaged" in error
    assert "`streamarm repair`" in error
    assert "events 6,001 to 9,000" in damage.repair(tmp_path)
    daemon.start().assert_exact(BASKETS[:6000])
    assert daemon.outcomes(EVENTS) == {"duplicate": 6000, "counted": 3000}


def test_a_full_disk(start_daemon, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mounted = ["unshare", "-rm", "sh", "-c", f'mount -t tmpfs -o size=8m none {disk} && exec "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"], capture_output=True).returncode:
        pytest.skip("this system lets no process mount a small disk of its own")
    daemon, acknowledged = start_daemon("--data-dir", disk / "data", program=(*mounted, *STREAMARM, "run")), 0
    ballast = Path(f"/proc/{daemon.process.pid}/root{disk}/ballast")
    ballast.write_bytes(bytes(15 << 19))

    def post():
        events = [{"id": os.urandom(40).hex(), "items": items} for items in BASKETS[:2000]]
        return daemon.http.post("/v1/events", json=events)

    while (refused := post()).is_success:
        acknowledged += 1
    for answer in (refused, post(), daemon.http.get("/readyz")):
        assert answer.status_code == 503
        assert "No space left on device" in answer.json()["error"]
    assert daemon.log.count("No space left on device") == 1
    ballast.unlink()
    eventually(daemon.is_ready)
    daemon.assert_exact(BASKETS[:2000] * acknowledged)
