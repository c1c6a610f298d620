"""The members of a split view. Each is a view of its own to readers; they are mined in turn, as time allows."""

import logging
import time
from collections.abc import Collection
from itertools import islice
from typing import Any

from streamarm.log.redis_log import RedisLog
from streamarm.models.engine import Engine
from streamarm.publish.publisher import Publisher
from streamarm.publish.version import Version
from streamarm.store.lease import Lease

MAX_MEMBERS = 10_000

log = logging.getLogger(__name__)

_ENLIST = "for _, name in ipairs(ARGV) do redis.call('SADD', KEYS[1], name) end"

_DELETE = """
for i = 2, #KEYS do redis.call('UNLINK', KEYS[i]) end
if ARGV[1] then redis.call('SREM', KEYS[1], ARGV[1]) end
"""


class Members:
    def __init__(self, lease: Lease, view: str, event_log: RedisLog, spacing: int) -> None:
        self._lease, self._view, self._log, self._spacing = lease, view, event_log, spacing
        stored: Any = lease.client.smembers(lease.keys.members(view))
        self._publishers: dict[str, Publisher | None] = {name.decode().partition("/")[2]: None for name in stored}
        self.due = dict.fromkeys(self._publishers)
        self._has_warned = False

    def start_over(self, engine: Engine) -> None:
        """After an erasure: delete all that the members have published, and the names of those without baskets."""
        engine.settle()
        keys, present = self._lease.keys, set(engine.window.member_names())
        for member in self._publishers:
            name = self._name(member)
            self._lease.run(_DELETE, [keys.members(self._view), *keys.all_of(name)], [name] * (member not in present))
        self._publishers = dict.fromkeys(self._publishers.keys() & present)
        self.due = dict.fromkeys(self._publishers)
        engine.window.changed_members &= present

    def take_note(self, engine: Engine) -> None:
        """Call after each result, before the view's own version says that it has come this far."""
        changed = engine.window.changed_members
        if engine.view.recent:
            changed.update(self._publishers)
        unknown = sorted(changed - self._publishers.keys())
        if new := unknown[: MAX_MEMBERS - len(self._publishers)]:
            self._lease.run(_ENLIST, [self._lease.keys.members(self._view)], list(map(self._name, new)))
            self._publishers |= dict.fromkeys(new)
        if len(new) < len(unknown) and not self._has_warned:
            self._has_warned = True
            log.error("view %s: split-by has more than %d values; the rest get no view", self._view, MAX_MEMBERS)
        self.due |= dict.fromkeys(changed & self._publishers.keys())
        changed.clear()

    def publish(self, engine: Engine, wanted: Collection[str], seconds: float) -> None:
        """Those that readers wait for, and then those that have been due the longest."""
        for member in self._publishers.keys() & wanted:
            self._publish(engine, member)
        deadline = time.monotonic() + seconds
        while self.due and time.monotonic() < deadline:
            self._publish(engine, *islice(self.due, 1))

    def _publish(self, engine: Engine, member: str) -> None:
        name, spacing = self._name(member), self._spacing // len(self._publishers)
        publisher = self._publishers[member] or Publisher(
            self._lease, name, engine.view.fingerprint, spacing, self._log.erasures
        )
        self._publishers[member], publisher.spacing = publisher, spacing
        result = publisher.result
        if member in self.due or result is None:
            result = engine.result_of(member, result)
        publisher.publish(Version.of(engine, result, publisher.number + 1, self._log.id, name), engine.position)
        self.due.pop(member, None)

    def _name(self, member: str) -> str:
        return f"{self._view}/{member}"
