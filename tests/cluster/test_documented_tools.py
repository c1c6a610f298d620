"""The docs' own commands, with only ports and names changed."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cluster.conftest import reach
from tests.support.data import program
from tests.support.kafka import ROOT


def documented(page, word):
    blocks = re.findall(r"```(?:sh|json)\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    (block,) = (block for block in blocks if word in block)
    return block


@pytest.mark.kafka
def test_the_console_tools_redis_cli_and_curl(kafka, redis_server, start_daemon):
    program("curl"), program("redis-cli")
    flags = ("--kafka", kafka.address, "--topic", kafka.create("baskets"), "--min-count", "1")
    daemon = start_daemon("--redis", redis_server.url, *flags)
    ours = {"127.0.0.1:9092": kafka.address, "127.0.0.1:8080": daemon.address, "6379": str(redis_server.port)}

    def shell(page, word, then=""):
        command = re.sub("|".join(ours), lambda found: ours[found[0]], documented(page, word)).strip() + then
        env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "no_proxy": "*"}
        return subprocess.check_output(["sh", "-ec", command], cwd=ROOT, env=env, text=True, timeout=120)

    shell("kafka.md", "console-producer")
    reach(daemon, 1)
    snapshot, delta = map(json.loads, shell("kafka.md", "console-consumer").splitlines())
    assert (snapshot["rules"], delta["previous_id"]) == ([], snapshot["id"])
    assert sorted(delta["added"]) == [[["bread"], ["butter"], 1, 1, 1], [["butter"], ["bread"], 1, 1, 1]]
    assert json.loads(documented("subscribing.md", "previous_id")).keys() <= delta.keys()

    lines = shell("subscribing.md", "XREAD").splitlines()
    assert [json.loads(line) for line in lines if line.startswith("{")] == [snapshot, delta]
    assert '"accepted":1' in shell("deployment.md", "XADD")
    daemon.assert_exact([["bread", "butter"], ["bread", "jam"], ["bread", "tea"]])
    event, part = shell("subscribing.md", "curl", " --max-time 3 | head -n 2").splitlines()
    assert (event, json.loads(part.removeprefix("data: "))["baskets"]) == ("event: snapshot", 3)
