"""Follows one view in Redis for all the requests of this process. It caches, and holds no state of its own."""

import asyncio
import time
from contextlib import suppress
from functools import partial

import redis

from streamarm.errors import InputError
from streamarm.log.appending import Overloaded
from streamarm.log.ids import tally
from streamarm.log.inbox import WAIT_SECONDS, Inbox
from streamarm.publish.reader import Progress, ViewReader
from streamarm.publish.version import Version, unpack_version
from streamarm.roles.api.readers import Readers
from streamarm.views.spec import DEFAULT_VIEW

BYTES_ON_THE_LOOP = 200_000
MINER_LOOKS = 10


class NoSuchView(InputError):
    pass


class ViewCache:
    """What it has read of the view holds until it is woken."""

    def __init__(self, reader: ViewReader, inbox: Inbox, readers: Readers) -> None:
        self.reader, self._inbox, self._readers = reader, inbox, readers
        self.advanced = asyncio.Event()
        self.is_closing = False
        self._version: Version | None = None
        self._progress: Progress | None = None
        self._asking, self._loading = asyncio.Lock(), asyncio.Lock()

    def wake(self) -> None:
        self.advanced.set()
        self.advanced, self._progress = asyncio.Event(), None

    def close(self) -> None:
        self.is_closing = True
        self.wake()

    async def progress(self) -> Progress:
        async with self._asking:
            advanced, progress = self.advanced, self._progress or await self.reader.progress()
            self._progress = None if advanced.is_set() else progress
            return progress

    async def latest(self, *, wait: bool = False) -> Version:
        """With `wait`, a version that reflects every event that was acknowledged before the call."""
        if not wait and self._version and self._progress and self._version.id == self._progress.version_id:
            return self._version
        progress = await self.reach(wait=wait)
        async with self._loading:
            if self._version is None or self._version.id != progress.version_id:
                if (packed := await self.reader.packed_version()) is None:
                    raise Overloaded("the store is being rebuilt")
                is_heavy = len(packed) > BYTES_ON_THE_LOOP
                self._version = (
                    await self._readers.run(partial(unpack_version, packed)) if is_heavy else unpack_version(packed)
                )
            return self._version

    async def reach(self, *, wait: bool) -> Progress:
        """Wait for a version; with `wait`, for one that reflects all that was acknowledged or erased before."""
        if wait:
            await self._inbox.logged()
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                return await self._reach(wait)
        except TimeoutError:
            raise Overloaded(f"the view {self.reader.name} has not caught up in {WAIT_SECONDS} s") from None

    async def outcomes(self, start: int, stop: int) -> dict[str, int] | None:
        """Of a range of the log; or None, if no miner has told them in time. The events are logged either way."""
        with suppress(TimeoutError, Overloaded, NoSuchView, redis.RedisError):
            async with asyncio.timeout(WAIT_SECONDS):
                if await self._has_a_miner_soon():
                    await self._reach(wait=True)
                    return dict(tally(await self.reader.outcomes(start, stop)))
        return None

    async def _has_a_miner_soon(self) -> bool:
        """A view that has just been defined takes a moment to get one."""
        for _ in range(MINER_LOOKS):
            if (progress := await self.reader.progress()).has_miner or progress.is_current or not progress.is_defined:
                break
            await asyncio.sleep(0.1)
        return progress.has_miner

    async def _reach(self, wait: bool) -> Progress:
        first: Progress | None = None
        hurried = 0.0
        while not self.is_closing:
            advanced, progress = self.advanced, await (self.reader.progress() if wait else self.progress())
            first = first or progress
            is_caught_up = progress.is_current and progress.position >= min(first.log_end, progress.log_end)
            if progress.version and ((is_caught_up and not progress.predates_erasure) or not wait):
                return progress
            if progress.failure and not progress.has_miner:
                raise Overloaded(f"the view {self.reader.name} has failed: {progress.failure}")
            if progress.version and not progress.is_defined and self.reader.name.partition("/")[0] != DEFAULT_VIEW:
                raise Overloaded(f"the view {self.reader.name} is not mined until it is defined again")
            if not progress.version and not await self.reader.exists():
                self._version = None
                raise NoSuchView(f"there is no view {self.reader.name!r} any more")
            if time.monotonic() - hurried > 0.5:
                hurried = time.monotonic()
                await self.reader.hurry()
            await advanced.wait()
        raise Overloaded("the daemon is shutting down")
