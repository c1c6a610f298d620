"""Which miners are alive, and which views exist."""

import uuid
from collections.abc import Collection
from typing import Any

import redis

from streamarm.store.keys import Keys
from streamarm.store.lease import NOW

SILENT_MS = 5000

_REPORT = f"""#!lua flags=allow-oom
{NOW}
local miners, views = unpack(KEYS)
redis.call('ZADD', miners, now_ms, ARGV[1])
redis.call('ZREMRANGEBYSCORE', miners, 0, now_ms - {SILENT_MS})
redis.call('SADD', views, unpack(ARGV, 2))
return redis.call('ZCARD', miners)
"""


class Roster:
    def __init__(self, client: redis.Redis, keys: Keys, views: Collection[str]) -> None:
        self._client, self._keys, self._views = client, keys, views
        self._report, self._name = client.register_script(_REPORT), uuid.uuid4().hex

    def report(self) -> int:
        """Say that this miner is alive. Return how many are."""
        return int(self._report([self._keys.miners, self._keys.views], [self._name, *self._views]))

    def leave(self) -> None:
        self._client.zrem(self._keys.miners, self._name)

    def drop_other_views(self) -> None:
        """Delete what views that are no longer configured have published. The log can give it again."""
        known: Any = self._client.smembers(self._keys.views)
        for name in {name.decode() for name in known} - set(self._views):
            members: Any = self._client.smembers(self._keys.members(name))
            for view in (name, *map(bytes.decode, members)):
                self._client.unlink(*self._keys.all_of(view))
            self._client.srem(self._keys.views, name)
