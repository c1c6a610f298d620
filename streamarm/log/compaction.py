"""Keep the log small: merge little blocks, strip what no window needs, and drop what nothing needs."""

from collections.abc import Sequence
from typing import Any

from streamarm.events.block import Block, joined
from streamarm.log.dead_letters import drop_old
from streamarm.log.interface import LogChanged
from streamarm.log.ledger import LogStart
from streamarm.log.redis_log import RedisLog, spell
from streamarm.log.schema import pack_block, pack_start
from streamarm.store.lease import Lease
from streamarm.times import Span

SMALL_BLOCK_EVENTS = 2048
MERGED_BLOCK_EVENTS = 16_384
LEAST_BLOCKS_TO_MERGE = 16

_REWRITE = """
local log, blocks, index = unpack(KEYS)
local spans, start, stop, field_total = unpack(ARGV, 1, 4)
if redis.call('HGET', log, 'spans') ~= spans then return 'reconfigured' end
for _, old in ipairs(redis.call('ZRANGE', index, '(' .. start, stop, 'BYSCORE')) do redis.call('HDEL', blocks, old) end
redis.call('ZREMRANGEBYSCORE', index, '(' .. start, stop)
local first_block = 5 + 2 * field_total
if first_block > 5 then redis.call('HSET', log, unpack(ARGV, 5, first_block - 1)) end
for i = first_block, #ARGV, 3 do
  redis.call('HSET', blocks, ARGV[i], ARGV[i + 2])
  redis.call('ZADD', index, ARGV[i + 1], ARGV[i])
end
"""


class Compactor:
    """Only the holder of the log's lease may do this. It stops if the retention changes under it."""

    def __init__(self, log: RedisLog, lease: Lease) -> None:
        self._log, self._lease = log, lease
        self._merged_to, self._spans = 0, ""

    def tidy(self, spans: Sequence[Span], log_start: LogStart | None, strip_to: int, merge_to: int) -> None:
        """Start the log at `log_start`, strip it to one position and merge it to another."""
        self._spans = spell(spans)
        if log_start:
            self._drop_before(log_start)
        self._strip(strip_to)
        self._merge(merge_to)
        drop_old(self._log.client, self._log.keys)

    def _drop_before(self, log_start: LogStart) -> None:
        position = log_start.mark.position
        _, stop = self._extents(position - 1, 1)[0]
        fields = {"start": position, "origin": pack_start(log_start)}
        self._rewrite(0, stop, position, list(self._log.blocks(position, stop)), fields)

    def _strip(self, position: int) -> None:
        done = max(int(self._log.field("stripped")), int(self._log.field("start")))
        while done < position:
            start, stop = self._extents(done, 1)[0]
            block, done = self._read(start, stop), min(stop, position)
            pieces = [block.cut(0, done - start).stripped(), block.cut(done - start, stop - start)]
            self._rewrite(start, stop, start, [piece for piece in pieces if len(piece)], {"stripped": done})

    def _merge(self, position: int) -> None:
        run: list[tuple[int, int]] = []
        for start, stop in self._extents(self._merged_to, -1):
            if stop > position:
                break
            is_small = stop - start < SMALL_BLOCK_EVENTS
            if is_small:
                run.append((start, stop))
            if not is_small or stop - run[0][0] >= MERGED_BLOCK_EVENTS:
                self._merge_run(run)
                run, self._merged_to = [], stop
        if len(run) >= LEAST_BLOCKS_TO_MERGE:
            self._merge_run(run)

    def _merge_run(self, run: Sequence[tuple[int, int]]) -> None:
        if len(run) > 1:
            start, stop = run[0][0], run[-1][1]
            self._rewrite(start, stop, start, [self._read(start, stop)], {})

    def _read(self, start: int, stop: int) -> Block:
        return joined(list(self._log.blocks(start, stop)))

    def _extents(self, position: int, limit: int) -> list[tuple[int, int]]:
        """The start and end of the blocks that end after `position`."""
        index = self._log.keys.index
        found: Any = self._log.client.zrangebyscore(index, f"({position}", "+inf", 0, limit, withscores=True)
        return [(int(start), int(stop)) for start, stop in found]

    def _rewrite(self, start: int, stop: int, position: int, blocks: Sequence[Block], fields: dict[str, Any]) -> None:
        """Replace the whole blocks from `start` to `stop` by `blocks`, which begin at `position`."""
        arguments = [self._spans, start, stop, len(fields), *(part for field in fields.items() for part in field)]
        for block in blocks:
            arguments += [position, position + len(block), pack_block(block)]
            position += len(block)
        if self._lease.run(_REWRITE, self._log.keys.log_keys, arguments) == b"reconfigured":
            raise LogChanged("the retention has changed")
