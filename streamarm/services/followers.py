"""The views that this process has been asked about. It learns of views from Redis, so it needs no settings for them."""

import asyncio
from contextlib import suppress

import redis
import redis.asyncio

from streamarm.errors import InputError
from streamarm.rules.catalogue import Catalogue
from streamarm.services.documents import Documents
from streamarm.services.follower import Follower
from streamarm.services.settings import DEFAULT_VIEW
from streamarm.store.inbox import Inbox
from streamarm.store.keys import Keys
from streamarm.store.offsets import Offsets
from streamarm.store.reading import ViewReader, advances, view_names


class NoSuchView(InputError):
    pass


class Followers:
    def __init__(self, client: redis.asyncio.Redis, keys: Keys, catalogue: Catalogue | None) -> None:
        self.catalogue, self.documents = catalogue, Documents()
        self._client, self._keys, self._inbox = client, keys, Inbox(client, keys)
        self._followers: dict[str, Follower] = {}

    async def names(self) -> list[str]:
        return await view_names(self._client, self._keys) or [DEFAULT_VIEW]

    async def of(self, name: str, *, wait: bool = False) -> Follower:
        if name not in self._followers:
            reader = ViewReader(self._client, self._keys, name)
            if wait and "/" in name:
                await (await self.of(name.partition("/")[0])).latest(wait=True)
            if name not in (names := await self.names()) and not ("/" in name and await reader.exists()):
                raise NoSuchView(f"there is no view {name!r}; the views are {', '.join(names)}")
            self._followers.setdefault(name, Follower(reader, self._inbox))
        return self._followers[name]

    async def sources(self) -> dict[str, int]:
        """What has yet to reach the log, or never will."""
        waiting = {"stream_backlog": await self._inbox.backlog(), "scheduled": await self._inbox.scheduled()}
        return {**waiting, **await Offsets(self._client, self._keys).summary()}

    async def run(self) -> None:
        while True:
            with suppress(redis.RedisError):
                async for name in advances(self._client, self._keys):
                    self._wake(name)
            await asyncio.sleep(0.2)
            self._wake(None)

    def close(self) -> None:
        for follower in self._followers.values():
            follower.close()

    def _wake(self, name: str | None) -> None:
        for follower in self._followers.values() if name is None else filter(None, [self._followers.get(name)]):
            follower.wake()
