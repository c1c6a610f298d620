import json

import pytest

from tests.feeds.samples import SAMPLES, SECRET, signed
from tests.support.data import program
from tests.support.servers import Daemon, Redis

CONFIG = """
window = "all"
min_count = 1
min_support = 0
max_length = 2

[feeds.unconfigured]
preset = "shopify"

[views.leeds]
window = "1d"
filter = { store = "leeds" }

[views.weekly]
window = "all"
min_count = 1
group_by = "customer"
period = "7d"
exclude = ["BAG*"]
"""


class Shop(Daemon):
    """A daemon with every preset, and its Redis."""

    def __init__(self, folder, server):
        (folder / "streamarm.toml").write_text(CONFIG)
        feeds = [flag for name in SAMPLES for flag in ("--feed", name)]
        super().__init__(folder, "--redis", server.url, *feeds, env={"STREAMARM_SECRET_SHOPIFY": SECRET})
        self.redis = server.client

    def deliver(self, feed, message, **headers):
        body = message if isinstance(message, bytes) else json.dumps(message).encode()
        return self.http.post(f"/v1/feeds/{feed}", content=body, headers=signed(body) | headers)

    def add(self, feed, message):
        data = message if isinstance(message, bytes) else json.dumps(message)
        self.redis.xadd("streamarm:events", {"data": data} | ({"feed": feed} if feed else {}))

    def itemsets_of(self, prefix, **query):
        """Tests tell their baskets apart by how their items start."""
        found = self.itemsets(**query).items()
        return {
            tuple(item.removeprefix(prefix) for item in items): n for items, n in found if items[0].startswith(prefix)
        }


@pytest.fixture(scope="package")
def shop(tmp_path_factory):
    with (
        Redis(tmp_path_factory.mktemp("redis"), program=program("redis-server")) as server,
        Shop(tmp_path_factory.mktemp("daemon"), server) as daemon,
    ):
        yield daemon
    assert "Traceback" not in daemon.log, daemon.log
