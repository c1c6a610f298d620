"""Append blocks to the log, exactly once."""

import uuid
from collections.abc import Sequence
from typing import NamedTuple

import msgpack
import redis.asyncio

from streamarm.log import dead_letters
from streamarm.log.dead_letters import ADD_DEAD_LETTERS, DeadLetter
from streamarm.log.offsets import Move
from streamarm.store.keys import CONSUMER_GROUP, Keys
from streamarm.store.packing import STORE_FORMAT

# The rest is left for checkpoints and versions, without which the log could not be trimmed.
MEMORY_SHARE_FOR_INGEST = 0.8
WRITER_MEMORY_SECONDS = 86_400

OPEN_LOG = f"""
local function open_log(key, new_id)
  if redis.call('EXISTS', key) == 0 then
    redis.call('HSET', key, 'format', {STORE_FORMAT}, 'id', new_id, 'start', 0, 'stripped', 0, 'end', 0)
  end
end
"""

_APPEND = f"""#!lua flags=allow-oom
{OPEN_LOG}{ADD_DEAD_LETTERS}
local log, blocks, index, writer, dead, events, offsets, paces, scheduled = unpack(KEYS)
local new_id, sequence, total, block, letters, consumer, packed_entries, packed_moves, later = unpack(ARGV)
if tonumber(redis.call('GET', writer) or 0) >= tonumber(sequence) then return 'appended' end

local memory = redis.call('INFO', 'memory')
local function bytes(name) return tonumber(string.match(memory, '\\n' .. name .. ':(%d+)') or 0) end
local limit = bytes('maxmemory') > 0 and bytes('maxmemory') or bytes('total_system_memory')
if limit > 0 and bytes('used_memory') + #block + #letters > limit * {MEMORY_SHARE_FOR_INGEST} then return 'full' end

local moves = cmsgpack.unpack(packed_moves)
for _, move in ipairs(moves) do
  if (redis.call('HGET', offsets, move[1]) or '') ~= move[2] then return 'taken' end
end
local entries = cmsgpack.unpack(packed_entries)
if #entries > 0 then
  local pending = redis.call('XPENDING', events, '{CONSUMER_GROUP}', entries[1], entries[#entries], #entries, consumer)
  for i, entry in ipairs(entries) do
    if not pending[i] or pending[i][1] ~= entry then return 'taken' end
  end
  redis.call('XACK', events, '{CONSUMER_GROUP}', unpack(entries))
end

for _, move in ipairs(moves) do
  redis.call('HSET', offsets, move[1], move[3])
  redis.call('HINCRBY', offsets, 'lost', move[4])
  redis.call('HSET', paces, move[1], move[5])
end

open_log(log, new_id)
if total ~= '0' then
  local start = redis.call('HGET', log, 'end')
  redis.call('HSET', blocks, start, block)
  redis.call('ZADD', index, redis.call('HINCRBY', log, 'end', total), start)
  redis.call('PUBLISH', log, '')
end
for _, event in ipairs(cmsgpack.unpack(later)) do redis.call('ZADD', scheduled, event[1], event[2]) end
add_dead_letters(dead, letters)
redis.call('SET', writer, sequence, 'EX', {WRITER_MEMORY_SECONDS})
return 'appended'
"""


class Overloaded(Exception):
    """Nothing was written. The producer should try again shortly."""


class Claim(NamedTuple):
    """What is being consumed: stream entries that must still be pending for `consumer`, or Kafka offsets."""

    consumer: str = ""
    entry_ids: Sequence[bytes] = ()
    moves: Sequence[Move] = ()


class LogWriter:
    """One append at a time. Each has a number, by which Redis knows a repeat of it."""

    def __init__(self, client: redis.asyncio.Redis, keys: Keys) -> None:
        self._script = client.register_script(_APPEND)
        self._keys = [*keys.log_keys, keys.writer(uuid.uuid4().hex), keys.dead_letters, keys.events]
        self._keys += [keys.offsets, keys.paces, keys.scheduled]
        self._sequence = 0

    async def append(
        self,
        block: bytes,
        total: int,
        letters: Sequence[DeadLetter],
        claim: Claim,
        later: Sequence[tuple[float, bytes]],
    ) -> bool:
        """Log `total` events, keep the letters and the events for later, and settle the claim, unless it is lost."""
        self._sequence += 1
        arguments = new_log_id(), self._sequence, total, block, dead_letters.packed(letters), claim.consumer
        lists = claim.entry_ids, [move.row() for move in claim.moves], later
        answer = await self._script(self._keys, (*arguments, *(msgpack.packb(x, use_bin_type=False) for x in lists)))
        if answer == b"full":
            raise Overloaded("Redis is nearly out of memory")
        return bool(answer == b"appended")


def new_log_id() -> str:
    return uuid.uuid4().hex[:12]
