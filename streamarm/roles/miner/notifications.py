"""Wakes a miner. Pub/sub may drop a message, which only delays the miner until its next look."""

import time

from streamarm.store.lease import Lease


class Notifications:
    def __init__(self, lease: Lease, view: str) -> None:
        self.wanted_members: set[str] = set()
        self._wanted = lease.keys.wanted(view)
        self._listener = lease.client.pubsub()
        channels = [lease.keys.log, self._wanted, lease.keys.holder(lease.token)]
        self._listener.subscribe(*channels)
        for _ in channels:
            self._listener.get_message(timeout=5)

    def wait(self, idle_seconds: float, not_before: float) -> None:
        """Return when a reader waits, or when there are new events and `not_before` has come, or after a while."""
        deadline = max(time.monotonic() + idle_seconds, not_before)
        backlog_deadline = deadline
        while message := self._listener.get_message(timeout=max(deadline - time.monotonic(), 0)):
            is_wanted = message["channel"] == self._wanted.encode()
            deadline = 0 if is_wanted else min(deadline, not_before)
            if is_wanted and isinstance(message["data"], bytes) and message["data"]:
                self.wanted_members.add(message["data"].decode(errors="replace"))
            if time.monotonic() > backlog_deadline:
                return

    def close(self) -> None:
        self._listener.close()
