"""The log in Redis."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import redis

from streamarm.arrays import Int64s
from streamarm.errors import StreamarmError
from streamarm.events.block import Block, erased_block, joined
from streamarm.log.appending import OPEN_LOG, new_log_id
from streamarm.log.interface import EventsErased, LogChanged
from streamarm.log.ledger import LogStart
from streamarm.log.retention import longest
from streamarm.log.schema import pack_erasure, unpack_block, unpack_erasure, unpack_start
from streamarm.store.keys import Keys
from streamarm.store.packing import Unreadable
from streamarm.times import Span

BLOCKS_AT_ONCE = 512
BYTES_AT_ONCE = 1 << 20
_REMEDY = "restore a backup, or stop the daemon and run `streamarm repair` to go on without what is lost"

_HOLD = "#!lua flags=allow-oom\nredis.call('SET', KEYS[1], '', 'EX', 60)"

_OPEN = f"""#!lua flags=allow-oom
{OPEN_LOG}
open_log(KEYS[1], ARGV[1])
return redis.call('HMGET', KEYS[1], 'id', 'erasures', 'erasing')
"""

_READ = f"""#!lua flags=no-writes
local log, blocks, index = unpack(KEYS)
local position, stop = ARGV[1], tonumber(ARGV[2])
local found, bytes = {{}}, 0
for _, start in ipairs(redis.call('ZRANGE', index, '(' .. position, '+inf', 'BYSCORE', 'LIMIT', 0, {BLOCKS_AT_ONCE})) do
  if tonumber(start) >= stop or bytes >= {BYTES_AT_ONCE} then break end
  local block = redis.call('HGET', blocks, start)
  found[#found + 1], bytes = {{start, block}}, bytes + #block
end
return {{redis.call('HMGET', log, 'id', 'erasures'), found}}
"""

_SWAP_SPANS = """#!lua flags=allow-oom
if (redis.call('HGET', KEYS[1], 'spans') or '') ~= ARGV[1] then return 0 end
redis.call('HSET', KEYS[1], 'spans', ARGV[2])
return 1
"""


_ERASE = """#!lua flags=allow-oom
if (redis.call('HGET', KEYS[1], 'erasures') or '0') ~= ARGV[1] then return 0 end
redis.call('HSET', KEYS[1], 'erasures', ARGV[1] + 1, 'erasing', ARGV[2])
redis.call('PUBLISH', KEYS[1], '')
return 1
"""


class RedisLog:
    """The log as of one number of `erasures`. The positions in `erasing` may still be stored, but are never read."""

    def __init__(self, client: redis.Redis, keys: Keys) -> None:
        self.client, self.keys = client, keys
        self._read = client.register_script(_READ)
        log_id, erasures, erasing = client.register_script(_OPEN)([keys.log], [new_log_id()])
        self.id: str = log_id.decode()
        self.erasures, self.erasing = int(erasures or 0), unpack_erasure(erasing)

    def fields(self, *names: str) -> list[Any]:
        log_id, erasures, *values = self.client.hmget(self.keys.log, ["id", "erasures", *names])
        self._check(log_id, erasures)
        return values

    def field(self, name: str) -> Any:
        return self.fields(name)[0]

    def end(self) -> int:
        return int(self.field("end"))

    def state(self) -> tuple[int, bool]:
        """The end, and whether maintenance is urgent: memory is short, or an erasure is under way."""
        end, is_short, erased, erasures = self.fields("end", "short_of_memory", "erasures_done", "erasures")
        return int(end), bool(is_short) or erased != erasures

    def start(self) -> LogStart:
        stored = self.field("log_start")
        try:
            return unpack_start(stored) if stored else LogStart()
        except Unreadable as error:
            raise StreamarmError(f"the record of where the log starts is damaged; {_REMEDY}") from error

    def blocks(self, position: int, stop: int) -> Iterator[Block]:
        """Small blocks are joined. A block ends wherever ids are forgotten."""
        if position >= stop:
            return
        found: Any = self.client.zrangebyscore(self.keys.horizons, position, f"({stop}", withscores=True)
        horizons = deque((int(at), int(forgotten_before)) for forgotten_before, at in found)
        while position < stop:
            identity, found = self._read(self.keys.log_keys, [position, stop])
            self._check(*identity)
            if not found or (first := int(found[0][0])) > position:
                raise LogChanged(f"the log no longer holds position {position}")
            whole = joined([self._unpacked(int(start), data) for start, data in found])
            if len(erased := self.erasing[slice(*self.erasing.searchsorted((first, first + len(whole))))]):
                whole = whole.erasing(erased - first)
            while position < min(stop, first + len(whole)):
                forgotten_before = 0
                while horizons and horizons[0][0] == position:
                    forgotten_before = max(forgotten_before, horizons.popleft()[1])
                block = whole.cut(position - first, (horizons[0][0] if horizons else stop) - first)
                position += len(block)
                yield replace(block, forgotten_before=forgotten_before) if forgotten_before else block

    def extents(self, position: int, limit: int = -1) -> list[tuple[int, int]]:
        """The start and end of the stored blocks that end after `position`."""
        found: Any = self.client.zrangebyscore(self.keys.index, f"({position}", "+inf", 0, limit, withscores=True)
        return [(int(start), int(stop)) for start, stop in found]

    def hold(self) -> None:
        """Keep the log from being trimmed for a while, unless memory runs short."""
        self.client.eval(_HOLD, 1, self.keys.reading)

    def erase(self, positions: Int64s) -> None:
        """This one write erases them for every reader. The log's maintenance then removes what is stored of them."""
        erasing = pack_erasure(np.union1d(self.erasing, positions))
        if not self.client.register_script(_ERASE)([self.keys.log], [self.erasures, erasing]):
            raise EventsErased("another erasure came first")

    def spans(self) -> list[Span]:
        """How far back the log must reach."""
        return [Span.parse("retention", text) for text in (self.field("spans") or b"").decode().split()]

    def keep_for(self, windows: Sequence[Span], retention: Span | None) -> None:
        """Add windows to those that the log has served. A retention takes the place of the earlier ones."""
        swap = self.client.register_script(_SWAP_SPANS)
        while True:
            stored = self.spans()
            wanted = longest([*windows, *([retention] if retention else stored)])
            if spell(stored) == spell(wanted) or swap([self.keys.log], [spell(stored), spell(wanted)]):
                return

    def _unpacked(self, start: int, data: bytes) -> Block:
        try:
            return unpack_block(data)
        except Unreadable as error:
            _, stop = self.extents(start, 1)[0]
            if np.isin(np.arange(start, stop), self.erasing).all():
                return erased_block(stop - start)
            raise StreamarmError(f"events {start + 1:,} to {stop:,} of the log are damaged; {_REMEDY}") from error

    def _check(self, log_id: bytes | str | None, erasures: bytes | str | None) -> None:
        if log_id != self.id.encode():
            raise LogChanged("Redis no longer holds the same log")
        if int(erasures or 0) != self.erasures:
            raise EventsErased("events were erased meanwhile")


def spell(spans: Sequence[Span]) -> str:
    return " ".join(map(str, spans))
