"""Real servers on loopback, each ended by its own process id."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import redis
from aiokafka.errors import KafkaError
from httpx_sse import connect_sse

from tests.support import oracle

STREAMARM = [sys.executable, "-m", "streamarm"]
_given_ports = set()


def free_port():
    """Below the ephemeral range, so that no outgoing connection takes it while its server is down."""
    while True:
        port = 10_000 + int.from_bytes(os.urandom(2)) % 22_000
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            if port not in _given_ports:
                _given_ports.add(port)
                return port


def eventually(condition, seconds=60, ignoring=()):
    deadline = time.monotonic() + seconds
    while True:
        with suppress(*ignoring):
            if value := condition():
                return value
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.03)


def clean_environment(extra=None):
    return {key: value for key, value in os.environ.items() if not key.startswith("STREAMARM_")} | (extra or {})


def cli(*arguments, env=None, timeout=180, **options):
    command = [*STREAMARM, *map(str, arguments)]
    return subprocess.run(
        command, env=clean_environment(env), capture_output=True, text=True, timeout=timeout, check=False, **options
    )


def error_of(finished):
    """The one line with which a command failed."""
    assert finished.returncode != 0
    lines = [line for line in finished.stderr.splitlines() if "compiling the mining kernels" not in line]
    assert len(lines) == 1, finished.stderr
    return lines[0]


class Process:
    def __init__(self, command, folder, env=None):
        self.command, self.folder, self.env = list(map(str, command)), Path(folder), env
        self.folder.mkdir(parents=True, exist_ok=True)
        self.log_path = self.folder / f"{type(self).__name__.lower()}-{id(self)}.log"
        self.process = None

    def launch(self):
        with self.log_path.open("a") as log:
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, env=clean_environment(self.env), stdout=log, stderr=log
            )
        return self

    def start(self):
        self.launch()

        def is_up():
            assert self.is_running, self.log
            return self.is_ready()

        eventually(is_up, 150, ignoring=(OSError, httpx.TransportError, redis.ConnectionError, KafkaError))
        return self

    def is_ready(self):
        return True

    @property
    def is_running(self):
        return self.process is not None and self.process.poll() is None

    @property
    def log(self):
        return self.log_path.read_text()

    def stop(self, number=signal.SIGTERM):
        if self.is_running:
            self.process.send_signal(number)
            self.process.send_signal(signal.SIGCONT)
        try:
            return self.process and self.process.wait(30)
        except subprocess.TimeoutExpired:
            self.process.kill()
            raise

    def kill(self):
        self.stop(signal.SIGKILL)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        self.stop()


class Redis(Process):
    def __init__(self, folder, *settings, program="redis-server"):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        durable = ["--appendonly", "yes", "--appendfsync", "always", "--save", ""]
        super().__init__([program, "--bind", "127.0.0.1", "--port", self.port, *durable, *settings], folder)
        self.client = redis.Redis.from_url(self.url, protocol=2, retry=None)

    def is_ready(self):
        with suppress(redis.AuthenticationError):
            self.client.ping()
        return True


class Daemon(Process):
    def __init__(self, folder, *flags, env=None, program=(*STREAMARM, "run")):
        self.address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.address}"
        super().__init__([*program, "--listen", self.address, *flags], folder, env)
        token = (env or {}).get("STREAMARM_TOKEN")
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=150, trust_env=False)

    def is_ready(self):
        return self.http.get("/readyz").is_success

    def post(self, events, **options):
        events = [event if isinstance(event, dict) else {"items": event} for event in events]
        return self.http.post("/v1/events", json=events, **options).raise_for_status().json()

    def outcomes(self, events, **query):
        """Those that the events have, other than none."""
        found = self.post(events, params={"wait": "true"} | query)["outcomes"]
        return {outcome: total for outcome, total in found.items() if total}

    def export(self, **query):
        return list(map(json.loads, self.http.get("/v1/export", params=query).raise_for_status().iter_lines()))

    def define(self, name, **settings):
        return self.http.put(f"/v1/views/{name}", json=settings).raise_for_status().json()

    def embedded(self):
        return redis.Redis(unix_socket_path=str(self.folder / "streamarm-data/redis.sock"), protocol=2)

    def get(self, path, **query):
        response = self.http.get(f"/v1/{path}", params={"wait": "true"} | query)
        assert response.is_success, response.text
        return response.json()

    def rules(self, **query):
        return oracle.as_rules(self.get("rules", limit=0, **query)["rules"])

    def itemsets(self, **query):
        return oracle.as_itemsets(self.get("itemsets", limit=0, **query)["itemsets"])

    def assert_exact(self, baskets, **query):
        """The view equals a batch run over `baskets` at the thresholds that it states."""
        answer = self.get("rules", limit=0, **query)
        frequent = oracle.itemsets_by_projection(baskets, answer["min_count"], answer["max_length"])
        assert answer["baskets"] == len(baskets)
        assert oracle.as_rules(answer["rules"]) == oracle.rules(frequent, answer["min_confidence"])
        assert self.itemsets(**query) == frequent
        return answer

    @contextmanager
    def updates(self, last_event_id=None, **query):
        headers = {"Last-Event-ID": last_event_id} if last_event_id else {}
        with connect_sse(self.http, "GET", "/v1/updates", headers=headers, params=query) as source:
            yield ((event.event, event.id, json.loads(event.data)) for event in source.iter_sse() if event.data)
