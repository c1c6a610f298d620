"""The sole right to write a view, or to maintain the log. Each write checks it, so none can come late."""

import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import redis

from streamarm.store.keys import Keys

LEASE_SECONDS = 10

NOW = "local time = redis.call('TIME'); local now_ms = time[1] * 1000 + math.floor(time[2] / 1000)"

# After a failover or a restart, the log may lack events that the holder has read, so the lease does not carry over.
_SERVER = "local server = string.match(redis.call('INFO', 'server'), 'run_id:(%x+)')"

# A miner lives while it is subscribed and reports in. Any other process lives while it is subscribed.
HOLDERS = f"""
{NOW}; {_SERVER}
local lives = {{}}
local function living_holder(leased, miners, channels)
  local token, holders_server = unpack(redis.call('HMGET', leased, 'holder', 'server'))
  local process = token and holders_server == server and string.match(token, '^[^:]*')
  if process and lives[process] == nil then
    local heard_ms = tonumber(redis.call('ZSCORE', miners, process) or now_ms)
    local is_heard = heard_ms > now_ms - {LEASE_SECONDS * 1000}
    lives[process] = is_heard and redis.call('PUBSUB', 'NUMSUB', channels .. process)[2] > 0
  end
  return process and lives[process] and process
end
"""

_ACQUIRE = f"""#!lua flags=allow-oom
{HOLDERS}
local leased, miners, process, token, channels, settings = KEYS[1], KEYS[2], unpack(ARGV)
if (living_holder(leased, miners, channels) or process) ~= process then return false end
if (redis.call('HGET', leased, 'defined') or '') ~= settings then return false end
if redis.call('HGET', leased, 'holder') == token and redis.call('HGET', leased, 'server') == server then
  return tonumber(redis.call('HGET', leased, 'epoch'))
end
redis.call('HSET', leased, 'holder', token, 'sequence', 0, 'server', server)
return redis.call('HINCRBY', leased, 'epoch', 1)
"""

_FENCE = f"""#!lua flags=allow-oom
{_SERVER}
local leased, token = table.remove(KEYS, 1), table.remove(ARGV, 1)
local holder, holders_server = unpack(redis.call('HMGET', leased, 'holder', 'server'))
if holder ~= token or holders_server ~= server then return 'fenced' end
"""


class LeaseLost(Exception):
    """Another miner has taken over, or the view has been changed or removed."""


class Lease:
    """It lives in the hash `key`. It ends when its process falls silent, or at once when its connection closes."""

    def __init__(self, client: redis.Redis, keys: Keys, key: str, process: str) -> None:
        self.client, self.keys, self.process, self._key = client, keys, process, key
        self._token = f"{process}:{uuid.uuid4().hex}"
        self.epoch: int | None = None
        self.sequence = 0

    def acquire(self, settings: str = "") -> bool:
        """The process must be subscribed to its holder channel. A view must still be defined with these `settings`."""
        arguments = self.process, self._token, self.keys.holder(""), settings
        self.epoch = self.client.register_script(_ACQUIRE)([self._key, self.keys.miners], arguments)
        return self.epoch is not None

    def release(self) -> None:
        with suppress(LeaseLost):
            self.run("redis.call('HDEL', leased, 'holder')", [], [])

    def run(self, script: str, keys: Sequence[str], arguments: Sequence[Any]) -> Any:
        """Run Lua, in which `leased` is the lease's key, only if the lease is still ours."""
        answer = self.client.register_script(_FENCE + script)([self._key, *keys], [self._token, *arguments])
        if answer == b"fenced":
            raise LeaseLost(f"the lease of epoch {self.epoch} has ended")
        return answer
