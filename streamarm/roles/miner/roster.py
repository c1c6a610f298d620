"""Which miners are alive, and who holds which view."""

from typing import Any, NamedTuple

import redis

from streamarm.store.keys import Keys
from streamarm.store.lease import HOLDERS

SILENT_MS, FORGOTTEN_MS = 5000, 86_400_000

_REPORT = f"""#!lua flags=allow-oom
{HOLDERS}
local miners, definitions, log, process, channels, view_keys = KEYS[1], KEYS[2], KEYS[3], unpack(ARGV)
redis.call('ZADD', miners, now_ms, process)
redis.call('ZREMRANGEBYSCORE', miners, 0, now_ms - {FORGOTTEN_MS})
local ours, free = {{}}, {{}}
for _, name in ipairs(redis.call('HKEYS', definitions)) do
  local holder = living_holder(view_keys .. name, miners, channels)
  if holder == process then ours[#ours + 1] = name elseif not holder then free[#free + 1] = name end
end
return {{redis.call('ZCOUNT', miners, now_ms - {SILENT_MS}, '+inf'), ours, free,
         redis.call('HMGET', log, 'id', 'revision'), redis.call('HMGET', log, 'erasures', 'end', 'short_of_memory')}}
"""


class Census(NamedTuple):
    """`revision` changes with the views' definitions, and `news` with whatever a view should look at."""

    miners: int
    ours: set[str]
    free: set[str]
    revision: list[Any]
    news: list[Any]


def report(client: redis.Redis, keys: Keys, process: str) -> Census:
    """Say that this miner is alive, which also keeps its leases."""
    script, arguments = client.register_script(_REPORT), [process, keys.holder(""), keys.view("")]
    miners, ours, free, revision, news = script([keys.miners, keys.definitions, keys.log], arguments)
    return Census(miners, set(map(bytes.decode, ours)), set(map(bytes.decode, free)), revision, news)
