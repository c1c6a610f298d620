"""The sole right to write a view, or to maintain the log. Each write checks it, so none can come late."""

from collections.abc import Sequence
from typing import Any

import redis

from streamarm.store.keys import Keys

LEASE_SECONDS = 10

NOW = "local time = redis.call('TIME'); local now_ms = time[1] * 1000 + math.floor(time[2] / 1000)"

# After a failover or a restart, the log may lack events that the holder has read, so the lease does not carry over.
_PRELUDE = f"""#!lua flags=allow-oom
{NOW}
local server = string.match(redis.call('INFO', 'server'), 'run_id:(%x+)')
local leased, token = table.remove(KEYS, 1), table.remove(ARGV, 1)
local holder, expires_ms, holders_server = unpack(redis.call('HMGET', leased, 'holder', 'expires_ms', 'server'))
"""

_ACQUIRE = f"""{_PRELUDE}
if holder and holder ~= token and tonumber(expires_ms) > now_ms
    and redis.call('PUBSUB', 'NUMSUB', ARGV[1] .. holder)[2] > 0 then
  return false
end
redis.call('HSET', leased, 'holder', token, 'expires_ms', now_ms + {LEASE_SECONDS * 1000}, 'sequence', 0,
           'holder_settings', ARGV[2], 'server', server)
return redis.call('HINCRBY', leased, 'epoch', 1)
"""

_FENCE = f"""{_PRELUDE}
if holder ~= token or holders_server ~= server then return 'fenced' end
redis.call('HSET', leased, 'expires_ms', now_ms + {LEASE_SECONDS * 1000})
"""


class LeaseLost(Exception):
    """Another miner has taken over."""


class Lease:
    """It lives in the hash `key`. It ends when its holder stops writing, or at once when its connection closes."""

    def __init__(self, client: redis.Redis, keys: Keys, key: str, token: str) -> None:
        self.client, self.keys, self._key, self.token = client, keys, key, token
        self.epoch: int | None = None
        self.sequence = 0

    def acquire(self, settings: str = "") -> bool:
        """The caller must already be subscribed to its token's holder channel."""
        self.epoch = self.client.register_script(_ACQUIRE)([self._key], [self.token, self.keys.holder(""), settings])
        return self.epoch is not None

    def renew(self) -> None:
        self.run("", [], [])

    def run(self, script: str, keys: Sequence[str], arguments: Sequence[Any]) -> Any:
        """Run Lua, in which `leased` is the lease's key, only if the lease is still ours."""
        answer = self.client.register_script(_FENCE + script)([self._key, *keys], [self.token, *arguments])
        if answer == b"fenced":
            raise LeaseLost(f"the lease of epoch {self.epoch} has ended")
        return answer
