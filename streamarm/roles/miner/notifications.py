"""One subscription for all views of a process. It is also how other miners see that this one lives.

Pub/sub may drop a message, which only delays a view until the next round of `Miners`.
"""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import redis

from streamarm.roles.miner.run import Run
from streamarm.store.keys import Keys


class Notifications:
    def __init__(
        self, client: redis.Redis, keys: Keys, process: str, runs: Mapping[str, Run], on_change: Callable[[], None]
    ) -> None:
        self._client, self._keys, self._process, self._runs, self._on_change = client, keys, process, runs, on_change
        self.is_subscribed = threading.Event()

    def listen(self, until: threading.Event) -> None:
        keys = self._keys
        while not until.is_set():
            with suppress(redis.RedisError), self._client.pubsub() as listener:
                listener.subscribe(
                    keys.log, keys.wanted, keys.slides_wanted, keys.definitions, keys.holder(self._process)
                )
                while not until.is_set():
                    if message := listener.get_message(timeout=1):
                        self._handle(message["type"], message["channel"].decode(), message["data"])
            self.is_subscribed.clear()
            until.wait(0.2)

    def _handle(self, kind: str, channel: str, data: Any) -> None:
        if kind != "message":
            if channel == self._keys.holder(self._process):
                self.is_subscribed.set()
                self._on_change()
        elif channel == self._keys.log:
            for run in list(self._runs.values()):
                run.wake()
        elif channel in (self._keys.wanted, self._keys.slides_wanted):
            view, _, member = data.decode(errors="replace").partition("/")
            if wanted := self._runs.get(view):
                if channel == self._keys.slides_wanted:
                    wanted.wanted_slides.add(member)
                wanted.hurry(member)
        else:
            self._on_change()
