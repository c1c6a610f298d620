"""Append blocks to the log, exactly once."""

import uuid
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgpack
import redis.asyncio

from streamarm.log import dead_letters
from streamarm.log.dead_letters import ADD_DEAD_LETTERS, DeadLetter
from streamarm.log.offsets import Move
from streamarm.log.scheduling import SCHEDULE, Scheduled
from streamarm.store.keys import CONSUMER_GROUP, Keys
from streamarm.store.memory import MEMORY, SHARE_FOR_GRACE, SHARE_FOR_INGEST, SHARE_FOR_THE_LOG, SHARE_FOR_VIEWS
from streamarm.store.packing import STORE_FORMAT

WRITER_MEMORY_SECONDS = 86_400
# A replica that lags by more is not waited for, so the events are refused before they are written.
REPLICA_LAG_SECONDS, REPLICA_WAIT_SECONDS = 3, 5

# A server that has had a replica is expected to have one, until a failover makes that replica the server.
OPEN_LOG = f"""
local function open_log(key, new_id)
  if redis.call('EXISTS', key) == 0 then
    redis.call('HSET', key, 'format', {STORE_FORMAT}, 'id', new_id, 'start', 0, 'end', 0)
  end
  local info, replicated = redis.call('INFO', 'replication'), redis.call('HGET', key, 'replicated')
  local history, lag = string.match(info, 'master_replid:(%x+)'), math.huge
  for seconds in string.gmatch(info, 'state=online,offset=%d+,lag=(%d+)') do lag = math.min(lag, tonumber(seconds)) end
  if lag < math.huge then
    if replicated ~= history then redis.call('HSET', key, 'replicated', history) end
  elseif replicated == string.match(info, 'master_replid2:(%x+)') then
    redis.call('HDEL', key, 'replicated')
  end
  return redis.call('HEXISTS', key, 'replicated'), lag
end
"""

_REFUSAL = f"""#!lua flags=allow-oom
{OPEN_LOG}{MEMORY}
local log, reserved, new_id, needs_replica = table.remove(KEYS, 1), table.remove(KEYS, 1), unpack(ARGV, 1, 2)
local is_replicated, lag = open_log(log, new_id)
local function refusal(bytes)
  if needs_replica == '1' and is_replicated == 1 and lag > {REPLICA_LAG_SECONDS} then return 'no replica' end
  local used, limit = memory()
  local share = (used + bytes) / limit
  local of_views = math.min((redis.call('HGET', reserved, '') or 0) / limit, {SHARE_FOR_VIEWS})
  if share > {SHARE_FOR_GRACE} then redis.call('HSETNX', log, 'short_of_memory', 1) end
  return share > {SHARE_FOR_INGEST} and share - of_views > {SHARE_FOR_THE_LOG} and 'full'
end
"""
_CAUSES = {
    b"full": "Redis is nearly out of memory",
    b"no replica": "Redis's replica is away, so a failover would lose new events",
}

_APPEND = f"""{_REFUSAL}{ADD_DEAD_LETTERS}{SCHEDULE}
local blocks, index, writer, dead, events, offsets, paces, scheduled = unpack(KEYS)
local sequence, total, block, letters, consumer, packed_entries, packed_moves, later = unpack(ARGV, 3)
local function appended(start)
  -- Also for a repeat, so that WAIT has a write of this connection to wait for.
  redis.call('SET', writer, sequence .. ' ' .. start, 'EX', {WRITER_MEMORY_SECONDS})
  return {{redis.call('HGET', log, 'id'), start, is_replicated}}
end
local last, last_start = string.match(redis.call('GET', writer) or '0 0', '(%d+) (%d+)')
if last == sequence then return appended(last_start) end
if tonumber(last) > tonumber(sequence) then return 'taken' end
local refused = refusal(#block + #letters)
if refused then return refused end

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
  for _, chunk in ipairs(move[6]) do
    if chunk[2] == '' then redis.call('HDEL', offsets, chunk[1]) else redis.call('HSET', offsets, unpack(chunk)) end
  end
end

local start = redis.call('HGET', log, 'end')
if total ~= '0' then
  redis.call('HSET', blocks, start, block)
  redis.call('ZADD', index, redis.call('HINCRBY', log, 'end', total), start)
  redis.call('PUBLISH', log, '')
end
for _, each in ipairs(cmsgpack.unpack(later)) do schedule(scheduled, unpack(each)) end
add_dead_letters(dead, letters)
return appended(start)
"""


class Overloaded(Exception):
    """Nothing was acknowledged. The caller should try again shortly."""


class Claim(NamedTuple):
    """What is being consumed: stream entries that must still be pending for `consumer`, or Kafka offsets."""

    consumer: str = ""
    entry_ids: Sequence[bytes] = ()
    moves: Sequence[Move] = ()


class LogWriter:
    """One append at a time. Each has a number, by which Redis knows a repeat of it.

    `witness` is told the log's id and end before anything is acknowledged.
    """

    def __init__(
        self,
        client: redis.asyncio.Redis,
        keys: Keys,
        witness: Callable[[str, int], None] | None = None,
        *,
        needs_replica: bool = False,
    ) -> None:
        self._client, self._script = client, client.register_script(_APPEND)
        self._keys = [
            keys.log,
            keys.reserved,
            keys.blocks,
            keys.index,
            keys.writer(uuid.uuid4().hex),
            keys.dead_letters,
            keys.events,
        ]
        self._keys += [keys.offsets, keys.paces, keys.scheduled]
        self._witness, self._needs_replica, self._is_replicated = witness, needs_replica, False
        self._sequence = self._refused_bytes = 0

    async def refusal(self, client: redis.asyncio.Redis) -> str | None:
        """Why an append would be refused now, if it would: one as large as the last, if that was refused."""
        arguments = new_log_id(), int(self._needs_replica), self._refused_bytes
        cause = await client.register_script(_REFUSAL + "return refusal(ARGV[3])")(self._keys[:2], arguments)
        return _CAUSES.get(cause)

    async def append(
        self,
        block: bytes,
        total: int,
        letters: Sequence[DeadLetter],
        claim: Claim,
        later: Sequence[Scheduled],
    ) -> int | None:
        """Log `total` events, keep the letters and the events for later, and settle the claim.

        Return the first event's position; or None, if the claim is lost and nothing was written.
        """
        self._sequence += 1
        lists = claim.entry_ids, [move.row() for move in claim.moves], later
        arguments = [new_log_id(), int(self._needs_replica), self._sequence, total, block, dead_letters.packed(letters)]
        answer = await self._durably(
            [*arguments, claim.consumer, *(msgpack.packb(x, use_bin_type=False) for x in lists)]
        )
        self._refused_bytes = len(block) if answer == b"full" else 0
        if isinstance(answer, bytes) and answer in _CAUSES:
            raise Overloaded(_CAUSES[answer])
        if answer == b"taken":
            return None
        log_id, start, _ = answer
        if self._witness:
            self._witness(log_id.decode(), int(start) + total)
        return int(start)

    async def move(self, moves: Sequence[Move]) -> bool:
        """Change cursors and log nothing. Return whether they were as expected."""
        return await self.append(b"", 0, (), Claim(moves=moves), ()) is not None

    async def _durably(self, arguments: list[Any]) -> Any:
        """WAIT covers only its own connection's writes. So an append that turns out to need it is repeated with it."""
        if not self._is_replicated:
            answer = await self._script(self._keys, arguments)
            if not (self._needs_replica and isinstance(answer, list) and answer[2]):
                return answer
        async with self._client.pipeline(transaction=False) as pipeline:
            await self._script(self._keys, arguments, pipeline)
            pipeline.wait(1, REPLICA_WAIT_SECONDS * 1000)
            answer, replicas = await pipeline.execute()
        self._is_replicated = isinstance(answer, list) and bool(answer[2])
        if self._is_replicated and not replicas:
            raise Overloaded(
                "no replica of Redis has confirmed these events; send them again, with the same ids or key"
            )
        return answer


def new_log_id() -> str:
    return uuid.uuid4().hex[:12]
