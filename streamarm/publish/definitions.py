"""The views' settings, in Redis, so that all miners agree on them and a restart keeps them.

The last change wins. A settings file changes a view only where it says something else than when it was last read.
"""

import logging
from typing import Any, Literal

import redis

from streamarm.errors import InputError
from streamarm.log.redis_log import RedisLog
from streamarm.publish.allowance import DELETE_MEMBER
from streamarm.store.keys import Keys
from streamarm.views.spec import ViewSpec

MAX_VIEWS = 5000

_PRELUDE = f"""#!lua flags=allow-oom
{DELETE_MEMBER}
local definitions, filed, views, log, view, members = unpack(KEYS)
local prefix, name, settings, fingerprint, source = unpack(ARGV)
local function announce()
  redis.call('HINCRBY', log, 'revision', 1)
  redis.call('PUBLISH', definitions, '')
  redis.call('PUBLISH', views, name)
end
local function delete_all()
  for _, member in ipairs(redis.call('SMEMBERS', members)) do delete_member(prefix, member) end
  delete_member(prefix, name .. ':checkpoint')
  delete_member(prefix, name)
  redis.call('UNLINK', unpack(KEYS, 5))
end
"""

# Taking the lease away stops the miner of the old settings at once.
_DEFINE = f"""{_PRELUDE}
if source == 'file' and redis.call('HGET', filed, name) == fingerprint then return 'stands' end
if source == 'stored' and redis.call('HGET', definitions, name) ~= settings then return 'stands' end
if redis.call('SISMEMBER', views, name) == 0 and redis.call('SCARD', views) >= {MAX_VIEWS} then return 'too many' end
if source == 'file' then redis.call('HSET', filed, name, fingerprint) end
redis.call('HSET', definitions, name, settings)
redis.call('SADD', views, name)
if redis.call('HGET', view, 'defined') == fingerprint then return 'stands' end
local is_new = redis.call('HSET', view, 'defined', fingerprint) == 1
redis.call('HDEL', view, 'holder', 'failure')
announce()
return is_new and 'added' or 'changed'
"""

_REMOVE = f"""{_PRELUDE}
if source == 'file' then
  local is_the_files = redis.call('HGET', filed, name) == redis.call('HGET', view, 'defined')
  redis.call('HDEL', filed, name)
  if not is_the_files then return 'stands' end
end
if redis.call('SREM', views, name) == 0 then return 'stands' end
redis.call('HDEL', definitions, name)
delete_all()
announce()
return 'removed'
"""

_CLEAR = f"""{_PRELUDE}
local kept = {{'defined', 'failure', 'failures', 'epoch'}}
local values = redis.call('HMGET', view, unpack(kept))
delete_all()
for i, value in ipairs(values) do if value then redis.call('HSET', view, kept[i], value) end end
redis.call('HSET', view, 'erasures', redis.call('HGET', log, 'erasures'))
return 'cleared'
"""

Source = Literal["file", "request", "stored"]
log = logging.getLogger(__name__)


class Definitions:
    def __init__(self, client: redis.Redis, keys: Keys) -> None:
        self._client, self._keys = client, keys

    def all(self) -> dict[str, bytes]:
        """Each view's settings as JSON."""
        stored: Any = self._client.hgetall(self._keys.definitions)
        return {name.decode(): settings for name, settings in sorted(stored.items())}

    def get(self, name: str) -> Any:
        return self._client.hget(self._keys.definitions, name)

    def define(self, name: str, settings: bytes, view: ViewSpec, source: Source) -> None:
        """From `stored`, this only makes known a definition that is there already, as after a restore."""
        RedisLog(self._client, self._keys).keep_for([view.window], None)
        if self._run(_DEFINE, name, settings, view.fingerprint, source) == "too many":
            raise InputError(f"a store may have {MAX_VIEWS:,} views")

    def remove(self, name: str, source: Source) -> bool:
        """With all that it has published. A file cannot remove a view that a request has changed since."""
        return self._run(_REMOVE, name, source=source) == "removed"

    def clear(self, name: str) -> None:
        """Delete all that a view has stored, for an erasure that its own miner cannot carry out."""
        self._run(_CLEAR, name)

    def _run(self, script: str, name: str, settings: bytes = b"", fingerprint: str = "", source: str = "") -> str:
        keys = self._keys
        own = [keys.view(name), keys.members(name), *keys.all_of(name)]
        all_keys = [keys.definitions, keys.filed, keys.views, keys.log, *own]
        outcome = str(
            self._client.register_script(script)(all_keys, [keys.prefix, name, settings, fingerprint, source]).decode()
        )
        if outcome in ("added", "changed", "removed") and source != "stored":
            log.info("view %s: %s by %s", name, outcome, "a request" if source == "request" else "the settings")
        return outcome
