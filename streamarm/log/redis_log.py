"""The log in Redis."""

from collections.abc import Iterator, Sequence
from typing import Any

import redis

from streamarm.events.block import Block, joined
from streamarm.log.appending import OPEN_LOG, new_log_id
from streamarm.log.interface import LogChanged
from streamarm.log.ledger import LogStart
from streamarm.log.retention import longest
from streamarm.log.schema import unpack_block, unpack_start
from streamarm.store.keys import Keys
from streamarm.times import Span

BLOCKS_AT_ONCE = 512
BYTES_AT_ONCE = 1 << 20

_OPEN = f"""#!lua flags=allow-oom
{OPEN_LOG}
open_log(KEYS[1], ARGV[1])
return redis.call('HGET', KEYS[1], 'id')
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
return {{redis.call('HGET', log, 'id'), found}}
"""

_SWAP_SPANS = """#!lua flags=allow-oom
if (redis.call('HGET', KEYS[1], 'spans') or '') ~= ARGV[1] then return 0 end
redis.call('HSET', KEYS[1], 'spans', ARGV[2])
return 1
"""


class RedisLog:
    def __init__(self, client: redis.Redis, keys: Keys) -> None:
        self.client, self.keys = client, keys
        self._read = client.register_script(_READ)
        self.id: str = client.register_script(_OPEN)([keys.log], [new_log_id()]).decode()

    def field(self, name: str) -> Any:
        log_id, value = self.client.hmget(self.keys.log, ["id", name])
        self._check(log_id)
        return value

    def end(self) -> int:
        return int(self.field("end"))

    def start(self) -> LogStart:
        stored = self.field("origin")
        return unpack_start(stored) if stored else LogStart()

    def blocks(self, position: int, stop: int) -> Iterator[Block]:
        """Small blocks are joined."""
        while position < stop:
            log_id, found = self._read(self.keys.log_keys, [position, stop])
            self._check(log_id)
            if not found or (start := int(found[0][0])) > position:
                raise LogChanged(f"the log no longer holds position {position}")
            block = joined([unpack_block(data) for _, data in found]).cut(position - start, stop - start)
            position += len(block)
            yield block

    def spans(self) -> list[Span]:
        """How far back the log must reach."""
        return [Span.parse("retention", text) for text in (self.field("spans") or b"").decode().split()]

    def keep_for(self, windows: Sequence[Span], retention: Span | None) -> None:
        """Add windows to those that the log has served. A retention takes the place of the earlier ones."""
        swap = self.client.register_script(_SWAP_SPANS)
        while True:
            stored = self.spans()
            wanted = longest([*windows, *([retention] if retention else stored)])
            if swap([self.keys.log], [spell(stored), spell(wanted)]):
                return

    def _check(self, log_id: bytes | str | None) -> None:
        if log_id != self.id.encode():
            raise LogChanged("Redis no longer holds the same log")


def spell(spans: Sequence[Span]) -> str:
    return " ".join(map(str, spans))
