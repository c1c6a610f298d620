"""A subscriber of the first release follows today's daemon."""

import io
import json
import subprocess
import sys
import tarfile

import pytest

from tests.support import data, oracle
from tests.support.kafka import ROOT
from tests.support.servers import Process, eventually

RELEASE = "437f319"


@pytest.mark.parametrize("transport", ["http", "redis"])
def test_a_released_subscriber(transport, start_daemon, redis_server, running, tmp_path):
    archive = subprocess.run([data.program("git"), "archive", RELEASE, "streamarm"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("this checkout lacks the release's commit")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(tmp_path / "old", filter="data")
    daemon = start_daemon("--redis", redis_server.url, "--window", 200)
    script = f"""
import json, streamarm, streamarm.formats
for update in streamarm.subscribe({daemon.url if transport == "http" else redis_server.url!r}):
    print(json.dumps([update.version, [[r.antecedent, r.consequent, r.count] for r in update.rules]]), flush=True)
"""
    subscriber = running(Process([sys.executable, "-c", script], tmp_path / "old"))
    for seed in range(3):
        daemon.post(data.shop(150, seed))
        answer = daemon.get("rules", limit=0)
        eventually(lambda answer=answer: f"[{answer['version']}, [" in subscriber.log and subscriber.log.endswith("\n"))
        _, rules = json.loads(subscriber.log.splitlines()[-1])
        expected = {sides: counts[0] for sides, counts in oracle.as_rules(answer["rules"]).items()}
        assert {(tuple(left), tuple(right)): count for left, right, count in rules} == expected != {}
