"""Follows one view in Redis for all the requests of this process. It caches, and holds no state of its own."""

import asyncio
from collections import OrderedDict
from contextlib import suppress
from typing import Any

import msgspec
import redis

from streamarm.formats.updates import delta_document, table_document
from streamarm.formats.versions import Version, unpack_version
from streamarm.store.appending import Overloaded
from streamarm.store.inbox import Inbox
from streamarm.store.reading import Progress, ViewReader

WAIT_SECONDS = 120
INBOX_POLL_SECONDS = 0.005
CACHED_DOCUMENT_BYTES = 32 << 20
BYTES_ON_THE_LOOP = 200_000


class Follower:
    def __init__(self, reader: ViewReader, inbox: Inbox) -> None:
        self.reader, self._inbox = reader, inbox
        self.advanced = asyncio.Event()
        self.is_closing = False
        self._version: Version | None = None
        self._documents: OrderedDict[tuple[str, str, int], list[bytes]] = OrderedDict()
        self._loading, self._encoding = asyncio.Lock(), asyncio.Lock()

    async def run(self) -> None:
        while True:
            with suppress(redis.RedisError):
                async for _ in self.reader.advances():
                    self._wake()
            await asyncio.sleep(0.2)
            self._wake()

    def close(self) -> None:
        self.is_closing = True
        self._wake()

    async def latest(self, *, wait: bool = False) -> tuple[Version, Progress]:
        """With `wait`, a version that reflects every event that was acknowledged before the call."""
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                progress = await self._reach(wait)
        except TimeoutError:
            raise Overloaded(f"the view {self.reader.name} has not caught up in {WAIT_SECONDS} s") from None
        async with self._loading:
            version = self._version
            if version is None or version.log_id != progress.log_id or version.number != progress.version:
                if (packed := await self.reader.packed_version()) is None:
                    raise Overloaded("the store is being rebuilt")
                is_heavy = len(packed) > BYTES_ON_THE_LOOP
                version = await asyncio.to_thread(unpack_version, packed) if is_heavy else unpack_version(packed)
                self._version = version
        return version, progress

    async def status(self, *, wait: bool = False) -> dict[str, Any]:
        version, progress = await self.latest(wait=wait)
        status, checkpoint = await self.reader.status()
        rules = version.result.rules
        return {
            **version.header(),
            "total": len(rules),
            "itemsets": rules.frequent.trie.size - 1,
            "lag": progress.lag,
            "stream_backlog": await self._inbox.backlog(),
            "position": progress.position,
            "checkpoint": checkpoint,
            "has_miner": progress.has_miner,
            **{key: value for key, value in msgspec.to_builtins(status).items() if key != "format"},
        }

    async def snapshot(self, version: Version) -> list[bytes]:
        key = ("snapshot", version.log_id, version.number)
        async with self._encoding:
            return self._documents.get(key) or self._remember(
                key, await asyncio.to_thread(table_document, version.header(), "rules", version.result.rules)
            )

    async def delta(self, log_id: str, number: int) -> list[bytes] | None:
        """The delta that leads to version `number`, encoded once for all subscribers. None if it is gone."""
        key = ("delta", log_id, number)
        async with self._encoding:
            if key in self._documents:
                return self._documents[key]
            parts = await self.reader.delta_parts(number)
            return self._remember(key, await asyncio.to_thread(delta_document, parts)) if parts else None

    async def _reach(self, wait: bool) -> Progress:
        if wait and (entry := await self._inbox.last_id()):
            while not await self._inbox.has_logged(entry):  # noqa: ASYNC110 (another process may be the one to log it)
                await asyncio.sleep(INBOX_POLL_SECONDS)
        first: Progress | None = None
        while not self.is_closing:
            advanced, progress = self.advanced, await self.reader.progress()
            first = first or progress
            is_caught_up = progress.is_current and progress.position >= min(first.log_end, progress.log_end)
            if progress.version and (is_caught_up or not wait):
                return progress
            if progress is first:
                await self.reader.hurry()
            await advanced.wait()
        raise Overloaded("the daemon is shutting down")

    def _remember(self, key: tuple[str, str, int], document: list[bytes]) -> list[bytes]:
        self._documents[key] = document
        sizes = [sum(map(len, kept)) for kept in self._documents.values()]
        while len(sizes) > 64 or (len(sizes) > 1 and sum(sizes) > CACHED_DOCUMENT_BYTES):
            self._documents.popitem(last=False)
            del sizes[0]
        return document

    def _wake(self) -> None:
        self.advanced.set()
        self.advanced = asyncio.Event()
