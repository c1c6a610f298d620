"""The members of a split view. Each is a view of its own to readers; they are mined in turn, as time allows."""

import logging
import time
from collections.abc import Collection
from itertools import islice
from typing import Any

from streamarm.log.redis_log import RedisLog
from streamarm.models.engine import Engine
from streamarm.publish.allowance import DELETE_MEMBER
from streamarm.publish.publisher import Publisher
from streamarm.publish.version import Version
from streamarm.store.lease import Lease
from streamarm.store.memory import MEMORY, SHARE_FOR_VIEWS

MAX_MEMBERS = 10_000
# What even an empty member takes in Redis.
LEAST_MEMBER_BYTES = 4096
# A member whose last basket has left stays this long, so that its subscribers get its empty version.
PARTING_SECONDS = 3
NAMES_AT_ONCE = 500

log = logging.getLogger(__name__)

_ENLIST = f"""{MEMORY}
local _, limit = memory()
local room = math.floor(limit * {SHARE_FOR_VIEWS} / 2 / {LEAST_MEMBER_BYTES}) - redis.call('HLEN', KEYS[2])
for i, name in ipairs(ARGV) do
  if redis.call('SISMEMBER', KEYS[1], name) == 0 and i > room then return i - 1 end
  redis.call('SADD', KEYS[1], name)
  redis.call('HSETNX', KEYS[2], name, 0)
end
return #ARGV
"""

_DELETE = f"""{DELETE_MEMBER}
for i = 3, #ARGV do
  delete_member(ARGV[1], ARGV[i])
  if ARGV[2] == '1' then redis.call('SREM', KEYS[1], ARGV[i]) end
end
"""


class Members:
    def __init__(self, lease: Lease, view: str, event_log: RedisLog) -> None:
        self._lease, self._view, self._log = lease, view, event_log
        stored: Any = lease.client.smembers(lease.keys.members(view))
        self._publishers: dict[str, Publisher | None] = {name.decode().partition("/")[2]: None for name in stored}
        self.due = dict.fromkeys(self._publishers)
        self.parting: dict[str, float] = {}
        self._noted_at: int | None = None
        self._is_full = self._has_warned = False
        self._room = MAX_MEMBERS

    def start_over(self, engine: Engine) -> None:
        """After an erasure: delete all that the members have published."""
        self._delete(list(self._publishers.keys() & self._present(engine)), leaves=False)

    def take_note(self, engine: Engine) -> bool:
        """Call after each result, before the view says that it has come this far. Return whether any is new."""
        changed, total = engine.window.changed_members, len(self._publishers)
        if self._noted_at is None:
            self._delete(list(self._publishers.keys() - self._present(engine)), leaves=True)
        if engine.view.recent and self._noted_at != engine.position:
            changed.update(self._publishers.keys() - self.parting.keys())
        if self._is_full and len(self._publishers) < self._room:
            changed.update(engine.window.member_names())
        self._enlist(sorted(name for name in changed - self._publishers.keys() if engine.window.has_member(name)))
        self.due |= dict.fromkeys(changed & self._publishers.keys())
        self._noted_at = engine.position
        changed.clear()
        return len(self._publishers) > total

    def publish(self, engine: Engine, wanted: Collection[str], seconds: float) -> None:
        """Those that readers wait for, and then those that have been due the longest."""
        for member in self._publishers.keys() & wanted:
            self._publish(engine, member)
        deadline = time.monotonic() + seconds
        while self.due and time.monotonic() < deadline:
            self._publish(engine, *islice(self.due, 1))

    def check_slides(self, members: Collection[str]) -> None:
        for publisher in filter(None, map(self._publishers.get, members)):
            publisher.slides.check()

    def let_go(self) -> bool:
        """Delete those that have been empty for a while. Return whether there were any."""
        gone = [name for name, at in self.parting.items() if time.monotonic() > at and name not in self.due]
        self._delete(gone, leaves=True)
        return bool(gone)

    def _enlist(self, members: list[str]) -> None:
        keys, new = self._lease.keys, members[: MAX_MEMBERS - len(self._publishers)]
        for start in range(0, len(new), NAMES_AT_ONCE):
            names = new[start : start + NAMES_AT_ONCE]
            taken = self._lease.run(_ENLIST, [keys.members(self._view), keys.reserved], list(map(self._name, names)))
            self._publishers |= dict.fromkeys(names[:taken])
        if members:
            self._is_full, self._room = members[-1] not in self._publishers, len(self._publishers)
        if self._is_full and not self._has_warned:
            self._has_warned = True
            log.error("view %s: there is room for %d values of split-by; the rest get no view", self._view, self._room)

    def _delete(self, members: list[str], *, leaves: bool) -> None:
        keys = self._lease.keys
        for start in range(0, len(members), NAMES_AT_ONCE):
            names = map(self._name, members[start : start + NAMES_AT_ONCE])
            self._lease.run(_DELETE, [keys.members(self._view)], [keys.prefix, int(leaves), *names])
        for member in members if leaves else ():
            for held in (self._publishers, self.due, self.parting):
                held.pop(member, None)

    def _publish(self, engine: Engine, member: str) -> None:
        name = self._name(member)
        publisher = self._publishers[member] or Publisher(
            self._lease, name, engine.view.fingerprint, self._log.erasures
        )
        self._publishers[member], result = publisher, publisher.result
        if member in self.due or result is None:
            result = engine.result_of(member, result, publisher.allowance.fits)
            arrived = int((engine.window.positions_of(member) >= publisher.position).sum())
            publisher.status["arrivals"] = publisher.status.get("arrivals", 0) + arrived
        publisher.publish(Version.of(engine, result, publisher.number + 1, self._log.id, name), engine)
        self.due.pop(member, None)
        if result.rules.sets.baskets:
            self.parting.pop(member, None)
        else:
            self.parting.setdefault(member, time.monotonic() + PARTING_SECONDS)

    def _present(self, engine: Engine) -> set[str]:
        engine.settle()
        return set(engine.window.member_names())

    def _name(self, member: str) -> str:
        return f"{self._view}/{member}"
