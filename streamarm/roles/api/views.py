"""The views that this process has been asked about. It learns of views from Redis, so it needs no settings for them."""

import asyncio
from contextlib import suppress

import redis
import redis.asyncio

from streamarm.log.inbox import Inbox
from streamarm.log.offsets import Offsets
from streamarm.publish.reader import ViewReader, advances, view_names
from streamarm.roles.api.documents import Documents
from streamarm.roles.api.offer_cache import OfferCaches
from streamarm.roles.api.readers import Readers
from streamarm.roles.api.view_cache import NoSuchView, ViewCache
from streamarm.rules.catalogue import Catalogue
from streamarm.store.keys import Keys
from streamarm.views.spec import DEFAULT_VIEW


class Views:
    def __init__(self, client: redis.asyncio.Redis, keys: Keys, catalogue: Catalogue | None) -> None:
        self.catalogue, self.documents, self.readers = catalogue, Documents(), Readers()
        self._client, self._keys, self.inbox = client, keys, Inbox(client, keys)
        self.offsets, self.offers = Offsets(client, keys), OfferCaches(client, keys)
        self._views: dict[str, ViewCache] = {}

    async def names(self) -> list[str]:
        return await view_names(self._client, self._keys) or [DEFAULT_VIEW]

    async def of(self, name: str, *, wait: bool = False) -> ViewCache:
        if name not in self._views:
            reader = ViewReader(self._client, self._keys, name)
            if wait and "/" in name:
                await (await self.of(name.partition("/")[0])).latest(wait=True)
            if not await reader.exists():
                raise NoSuchView(f"there is no view {name!r}; the views are {', '.join((await self.names())[:50])}")
            self._views.setdefault(name, ViewCache(reader, self.inbox, self.readers))
        return self._views[name]

    async def run(self) -> None:
        while True:
            with suppress(redis.RedisError):
                async for name in advances(self._client, self._keys):
                    self._wake(name)
            await asyncio.sleep(0.2)
            self._wake(None)

    def close(self) -> None:
        self.offers.close()
        for cache in self._views.values():
            cache.close()

    def _wake(self, name: str | None) -> None:
        for cache in self._views.values() if name is None else filter(None, [self._views.get(name)]):
            cache.wake()
