"""The right to mine one view. Each of the holder's writes checks it, so a miner that was paused cannot write late."""

import uuid
from collections.abc import Sequence
from typing import Any

import redis

from streamarm.store.keys import Keys

LEASE_SECONDS = 10

NOW = "local time = redis.call('TIME'); local now_ms = time[1] * 1000 + math.floor(time[2] / 1000)"

# After a failover or a restart, the log may lack events that the holder has read, so the lease does not carry over.
_SERVER = "local server = string.match(redis.call('INFO', 'server'), 'run_id:(%x+)')"

_ACQUIRE = f"""#!lua flags=allow-oom
{NOW}; {_SERVER}
local view, token, channel_prefix, settings = KEYS[1], unpack(ARGV)
local holder, expires_ms = unpack(redis.call('HMGET', view, 'holder', 'expires_ms'))
if holder and holder ~= token and tonumber(expires_ms) > now_ms
    and redis.call('PUBSUB', 'NUMSUB', channel_prefix .. holder)[2] > 0 then
  return false
end
redis.call('HSET', view, 'holder', token, 'expires_ms', now_ms + {LEASE_SECONDS * 1000}, 'sequence', 0,
           'holder_settings', settings, 'server', server)
return redis.call('HINCRBY', view, 'epoch', 1)
"""

_FENCE = f"""#!lua flags=allow-oom
{_SERVER}
local view, token = table.remove(KEYS, 1), table.remove(ARGV, 1)
if redis.call('HGET', view, 'holder') ~= token or redis.call('HGET', view, 'server') ~= server then return 'fenced' end
"""

_RENEW = f"{NOW}; redis.call('HSET', view, 'expires_ms', now_ms + ARGV[1])"


class LeaseLost(Exception):
    """Another miner has taken the view."""


class Lease:
    """A lease ends when it is not renewed, or at once when its holder's connection closes."""

    def __init__(self, client: redis.Redis, keys: Keys, view: str) -> None:
        self.client, self.keys, self.view = client, keys, view
        self.token = uuid.uuid4().hex
        self.epoch: int | None = None
        self.sequence = 0

    def acquire(self, settings: str) -> bool:
        """The caller must already be subscribed to its holder channel."""
        script = self.client.register_script(_ACQUIRE)
        self.epoch = script([self.keys.view(self.view)], [self.token, self.keys.holder(""), settings])
        return self.epoch is not None

    def renew(self) -> None:
        self.run(_RENEW, [], [LEASE_SECONDS * 1000])

    def run(self, script: str, keys: Sequence[str], arguments: Sequence[Any]) -> Any:
        """Run Lua, in which `view` is the view's key, only if the lease is still ours."""
        answer = self.client.register_script(_FENCE + script)(
            [self.keys.view(self.view), *keys], [self.token, *arguments]
        )
        if answer == b"fenced":
            raise LeaseLost(f"the lease of epoch {self.epoch} has ended")
        return answer
