"""Each view's, member's and checkpoint's piece of the views' share of Redis.

Half of the share is kept for equal pieces, so that everyone gets something. The other half goes to whoever asks first.
"""

import math
import time
import weakref
from collections.abc import Callable

from streamarm.publish.updates import name_bytes, row_bytes
from streamarm.rules.ruleset import Rules
from streamarm.store.lease import Lease
from streamarm.store.memory import MEMORY, SHARE_FOR_VIEWS

# Two snapshots and the deltas after each take four times a version's size; the version and its history two more.
COPIES = 6
# Beyond its needs, a view would like this much for deltas that slow subscribers have yet to read.
COMFORT_BYTES = 256 << 20
REVIEW_SECONDS = 30

_RESERVE = f"""{MEMORY}
local reserved, views, name, wanted, comfort = KEYS[1], KEYS[2], ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local _, limit = memory()
local share, own = limit * {SHARE_FOR_VIEWS}, tonumber(redis.call('HGET', reserved, name) or 0)
local free = share - (redis.call('HGET', reserved, '') or 0) + own
local equal = share / 2 / math.max(redis.call('HLEN', reserved) - 1, redis.call('SCARD', views), 1)
local most = math.max(math.min(equal, free), free - share / 2, 0)
local granted = math.floor(math.min(math.max(wanted, math.min(comfort, equal / 2)), most))
if granted ~= own then
  redis.call('HSET', reserved, name, string.format('%d', granted))
  redis.call('HINCRBY', reserved, '', string.format('%d', granted - own))
end
return granted
"""

# Lua that deletes all that a member has stored, and frees its piece.
DELETE_MEMBER = """
local function delete_member(prefix, name)
  for _, kind in ipairs({':view:', ':updates:', ':digests:', ':slides:'}) do
    redis.call('UNLINK', prefix .. kind .. name)
  end
  local reserved = prefix .. ':reserved'
  for _, piece in ipairs({name, ':slides:' .. name}) do
    redis.call('HINCRBY', reserved, '', string.format('%d', 0 - (redis.call('HGET', reserved, piece) or 0)))
    redis.call('HDEL', reserved, piece)
  end
  redis.call('PUBLISH', prefix .. ':views', name)
end
"""


def reserve(lease: Lease, name: str, wanted: int, comfort: int = 0) -> int:
    """The bytes that `name` may use from now on. They may be fewer than it had."""
    return int(lease.run(_RESERVE, [lease.keys.reserved, lease.keys.views], [name, wanted, comfort]))


class Allowance:
    """It asks Redis only when it needs more, and now and then to give back what others are due."""

    def __init__(self, lease: Lease, name: str) -> None:
        self._lease, self._name = lease, name
        self.bytes, self._asked = 0, -math.inf
        self._measured: tuple[Callable[[], Rules | None], int] = (lambda: None, 0)

    def fits(self, rules: Rules) -> bool:
        if self._measured[0]() is not rules:
            self._measured = weakref.ref(rules), COPIES * _bytes_of(rules)
        needed = self._measured[1]
        if needed > self.bytes or time.monotonic() - self._asked > REVIEW_SECONDS:
            self.bytes, self._asked = reserve(self._lease, self._name, 2 * needed, COMFORT_BYTES), time.monotonic()
        return needed <= self.bytes or rules.frequent.trie.size == 1

    def review(self) -> None:
        self._asked = -math.inf


def _bytes_of(rules: Rules) -> int:
    """Of a snapshot, and of the itemsets that are stored with it."""
    lengths = name_bytes(rules.sets)
    return int(row_bytes(rules, lengths).sum() + lengths.sum()) + 16 * len(rules.sets.parent) + 1000
