"""A miner's copy of the views' definitions, and its own settings' say in them."""

import logging
from collections.abc import Mapping
from typing import Any

import msgspec
import redis

from streamarm.errors import InputError
from streamarm.log.redis_log import RedisLog
from streamarm.publish.definitions import Definitions
from streamarm.roles.settings import Mining
from streamarm.store.keys import Keys
from streamarm.views.spec import ViewSpec

log = logging.getLogger(__name__)


class DefinedViews:
    """`own` are the views of this miner's flags and file. `views` are all that there are."""

    def __init__(self, mining: Mining) -> None:
        self.own, self._retention = mining.views, mining.retention
        self.views: dict[str, ViewSpec] = {}
        self._declared: Mapping[str, ViewSpec] = {}
        self._stored: dict[str, bytes] = {}
        self._revision: list[Any] = [None, None]

    def refresh(self, client: redis.Redis, keys: Keys, revision: list[Any]) -> bool:
        """`revision` is the log's id and its count of changes. Return whether anything was read."""
        own, is_new_log = self.own, revision[0] is None or revision[0] != self._revision[0]
        if revision == self._revision and own is self._declared and not is_new_log:
            return False
        definitions, event_log = Definitions(client, keys), RedisLog(client, keys)
        for name in self._declared.keys() - own.keys():
            definitions.remove(name, "file")
        for name, view in own.items():
            try:
                if is_new_log or self._declared.get(name) != view:
                    definitions.define(name, msgspec.json.encode(view.settings), view, "file")
            except InputError as error:
                log.error("view %s: %s", name, error)
        revision = event_log.fields("id", "revision")
        stored = definitions.all()
        views = {}
        for name in dict.fromkeys((*(name for name in own if name in stored), *stored)):
            try:
                is_known = self._stored.get(name) == stored[name] and name in self.views
                views[name] = self.views[name] if is_known else ViewSpec.parse(msgspec.json.decode(stored[name]))
            except InputError as error:
                log.error("view %s cannot be mined here: %s", name, error)
                continue
            if is_new_log:
                definitions.define(name, stored[name], views[name], "stored")
        event_log.keep_for([view.window for view in views.values()], self._retention)
        if is_new_log:
            self._point_out_others(client, keys, views)
        self.views, self._stored, self._declared, self._revision = views, stored, own, revision
        return True

    def _point_out_others(self, client: redis.Redis, keys: Keys, views: Mapping[str, ViewSpec]) -> None:
        known: Any = client.smembers(keys.views)
        if others := sorted(name for name in views if views[name] != self.own.get(name)):
            log.info("views that are kept as Redis defines them, not as these settings do: %s", _some(others))
        if undefined := sorted(set(map(bytes.decode, known)) - views.keys()):
            log.warning("views that are kept but not mined until they are defined again: %s", _some(undefined))


def _some(names: list[str]) -> str:
    return ", ".join(names[:20]) + (f" and {len(names) - 20} more" if len(names) > 20 else "")
