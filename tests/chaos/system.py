"""Three ingest workers, two miners, an API worker and a subscriber, on one broker and one Redis."""

import json
import sys
from contextlib import ExitStack

import redis

from tests.chaos.proxy import Proxy
from tests.support import data
from tests.support.kafka import ROOT
from tests.support.servers import Daemon, Process, Redis, eventually

NAME = "chaos"
PARTITIONS = 6
MEMORY_BYTES = 256 << 20
VIEWS = ("default", "recent")
PATIENCE_SECONDS = 180


class System(ExitStack):
    def __init__(self, folder, kafka, window):
        super().__init__()
        self.folder, self.kafka, self.sent = folder, kafka, 0
        self.erased, self.erasures = 0, []
        (folder / "streamarm.toml").write_text(
            'window = "all"\nmin_support = "1%"\ncheckpoint_every = "2s"\nfull_pass_every = "10s"\n'
            f'[views.recent]\nwindow = {window}\nmin_support = "1%"\n'
        )

    def start(self):
        self.kafka.create(NAME, PARTITIONS)
        self.redis = self.enter_context(Redis(self.folder / "redis", "--maxmemory", MEMORY_BYTES))
        self.proxy = self.enter_context(Proxy(self.redis.port))
        roles = {"ingest": 3, "miner": 2, "api": 1}
        self.workers = {role: [self.worker(role) for _ in range(total)] for role, total in roles.items()}
        (self.api,) = self.workers["api"]
        eventually(lambda: f"{NAME}.rules.recent" in self.kafka.admin(lambda admin: admin.list_topics()))
        sources = (self.api.url, self.redis.url, f"kafka://{self.kafka.address}")
        command = [sys.executable, "-m", "tests.chaos.subscriber", *sources]
        self.subscriber = self.enter_context(Process(command, self.folder, {"PYTHONPATH": str(ROOT)}))
        self.await_subscriber()
        eventually(lambda: self.kafka.members(NAME) == 3)

    def worker(self, role):
        flags = ("--redis", self.proxy.url, "--kafka", self.kafka.address, "--topic", NAME, "--prefix", NAME)
        program = (sys.executable, "-m", f"workers.{role}")
        return self.enter_context(Daemon(self.folder, *flags, program=program, env={"PYTHONPATH": str(ROOT)}))

    def sell(self, total):
        """No event has an id, so nothing hides one that is logged twice. The habits change as the run goes on."""
        baskets = enumerate(data.shop(total, seed=self.sent // 50_000), self.sent)
        events = [json.dumps({"items": items, "attrs": {"serial": serial}}).encode() for serial, items in baskets]
        self.kafka.produce(NAME, events, range(PARTITIONS))
        self.sent += total

    def end(self):
        return int(self.redis.client.hget(f"{NAME}:log", "end"))

    def await_log(self):
        self._await(lambda: self.end() >= self.sent + self.erased)

    def await_miners(self):
        position = lambda view: int(self.redis.client.hget(f"{NAME}:view:{view}", "position"))  # noqa: E731
        self._await(lambda: min(map(position, VIEWS)) >= self.sent + self.erased)

    def await_subscriber(self):
        def has_everything():
            wanted = {view: self.api.get("status", view=view)["id"] for view in VIEWS}
            diaries = list(self.folder.glob("*.jsonl"))
            return len(diaries) == 3 * len(VIEWS) and all(
                wanted[diary.stem.partition("-")[2]] in diary.read_text() for diary in diaries
            )

        self._await(has_everything)

    def _await(self, condition):
        def check():
            for process in (self.subscriber, *(worker for each in self.workers.values() for worker in each)):
                assert process.is_running, process.log
            return condition()

        eventually(check, PATIENCE_SECONDS, ignoring=(redis.ConnectionError,))
