"""Rewrite the log's blocks: merge small ones, drop old ones, and take erased events out."""

import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from streamarm.events.block import Block, joined
from streamarm.log.interface import EventsErased
from streamarm.log.ledger import LogStart
from streamarm.log.redis_log import RedisLog, spell
from streamarm.log.schema import pack_block, pack_start
from streamarm.store.lease import Lease
from streamarm.times import Span

SMALL_BLOCK_EVENTS = 2048
MERGED_BLOCK_EVENTS = 16_384
LEAST_BLOCKS_TO_MERGE = 16

_UNCHANGED = """
local erasures = table.remove(ARGV, 1)
if (redis.call('HGET', leased, 'erasures') or '0') ~= erasures then return 'erased' end
"""

_REPLACE = """
local blocks, index, start, stop, position, block = KEYS[1], KEYS[2], unpack(ARGV, 1, 4)
for _, old in ipairs(redis.call('ZRANGE', index, '(' .. start, stop, 'BYSCORE')) do redis.call('HDEL', blocks, old) end
redis.call('ZREMRANGEBYSCORE', index, '(' .. start, stop)
if position ~= stop then
  redis.call('HSET', blocks, position, block)
  redis.call('ZADD', index, stop, position)
end
"""

_DROP = f"""
if redis.call('EXISTS', KEYS[4]) == 1 and redis.call('HEXISTS', leased, 'short_of_memory') == 0 then return end
{_REPLACE}
redis.call('HSET', leased, 'start', position, 'log_start', ARGV[5])
redis.call('ZREMRANGEBYSCORE', KEYS[3], 0, '(' .. position)
"""

_FORGET = """
if redis.call('HGET', leased, 'spans') ~= ARGV[1] then return end
if redis.call('ZADD', KEYS[1], 'NX', redis.call('HGET', leased, 'end'), ARGV[2]) == 1 then
  redis.call('HINCRBY', leased, 'trimmed_early', ARGV[3])
end
"""


class Compactor:
    """Only the holder of the log's lease may do this. An erasure stops it, since its plans predate that."""

    def __init__(self, log: RedisLog, lease: Lease) -> None:
        self._log, self._lease, self._merged_to = log, lease, 0

    def forget_before(self, position: int, spans: Sequence[Span], early: int) -> None:
        """The first step of trimming: from the log's present end on, every reader forgets the ids before `position`.

        It is not taken if the retention is no longer `spans`. `early` of those events were still in their grace.
        """
        self.run(_FORGET, [self._log.keys.horizons], [spell(spans), f"{position:020}", early])

    def drop_before(self, log_start: LogStart) -> None:
        """The second step. It waits while an export or a backup reads the log."""
        position, keys = log_start.mark.position, self._log.keys
        _, stop = next(iter(self._log.extents(position - 1, 1)), (position, position))
        rest = pack_block(self.read(position, stop)) if position < stop else b""
        arguments = [0, stop, position, rest, pack_start(log_start)]
        self.run(_DROP, [keys.blocks, keys.index, keys.horizons, keys.reading], arguments)

    def merge_before(self, position: int) -> None:
        run: list[tuple[int, int]] = []
        for start, stop in self._log.extents(self._merged_to):
            if stop > position:
                break
            is_small = stop - start < SMALL_BLOCK_EVENTS
            if is_small:
                run.append((start, stop))
            if not is_small or stop - run[0][0] >= MERGED_BLOCK_EVENTS:
                self._merge(run)
                run, self._merged_to = [], stop
        if len(run) >= LEAST_BLOCKS_TO_MERGE:
            self._merge(run)

    def remove_erased(self) -> None:
        """Reading leaves them out, so the blocks that hold them need only be written again."""
        erasing = self._log.erasing
        for start, stop in self._log.extents(0):
            if erasing.searchsorted(start) < erasing.searchsorted(stop):
                self.replace(start, self.read(start, stop))

    def read(self, start: int, stop: int) -> Block:
        return joined(list(self._log.blocks(start, stop)))

    def replace(self, start: int, block: Block) -> None:
        """Put one block in the place of the whole stored ones that it covers."""
        keys = self._log.keys
        self.run(_REPLACE, [keys.blocks, keys.index], [start, start + len(block), start, pack_block(block)])

    def run(self, script: str, keys: Sequence[str], arguments: Sequence[Any]) -> None:
        if self._lease.run(_UNCHANGED + script, keys, [self._log.erasures, *arguments]) == b"erased":
            raise EventsErased("events were erased meanwhile")

    def _merge(self, run: Sequence[tuple[int, int]]) -> None:
        if len(run) > 1:
            self.replace(run[0][0], self.read(run[0][0], run[-1][1]))


@contextmanager
def sole_compactor(log: RedisLog) -> Iterator[Compactor]:
    """For a process that mines nothing. It waits for the log's lease."""
    lease = Lease(log.client, log.keys, log.keys.log, uuid.uuid4().hex)
    with log.client.pubsub() as presence:
        presence.subscribe(log.keys.holder(lease.process))
        presence.get_message(timeout=5)
        while not lease.acquire():
            time.sleep(0.1)
        yield Compactor(log, lease)
