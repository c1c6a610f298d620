"""Follows one view in Redis for all the requests of this process. It caches, and holds no state of its own."""

import asyncio
import time

from streamarm.log.appending import Overloaded
from streamarm.log.inbox import Inbox
from streamarm.publish.reader import Progress, ViewReader
from streamarm.publish.version import Version, unpack_version

WAIT_SECONDS = 120
INBOX_POLL_SECONDS = 0.005
BYTES_ON_THE_LOOP = 200_000


class ViewCache:
    """What it has read of the view holds until it is woken."""

    def __init__(self, reader: ViewReader, inbox: Inbox) -> None:
        self.reader, self._inbox = reader, inbox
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
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                progress = await self._reach(wait)
        except TimeoutError:
            raise Overloaded(f"the view {self.reader.name} has not caught up in {WAIT_SECONDS} s") from None
        async with self._loading:
            if self._version is None or self._version.id != progress.version_id:
                if (packed := await self.reader.packed_version()) is None:
                    raise Overloaded("the store is being rebuilt")
                is_heavy = len(packed) > BYTES_ON_THE_LOOP
                self._version = await asyncio.to_thread(unpack_version, packed) if is_heavy else unpack_version(packed)
            return self._version

    async def _reach(self, wait: bool) -> Progress:
        if wait and (entry := await self._inbox.last_id()):
            while not await self._inbox.has_logged(entry):  # noqa: ASYNC110 (another process may be the one to log it)
                await asyncio.sleep(INBOX_POLL_SECONDS)
        first: Progress | None = None
        hurried = 0.0
        while not self.is_closing:
            advanced, progress = self.advanced, await (self.reader.progress() if wait else self.progress())
            first = first or progress
            is_caught_up = progress.is_current and progress.position >= min(first.log_end, progress.log_end)
            if progress.version and (is_caught_up or not wait):
                return progress
            if time.monotonic() - hurried > 0.5:
                hurried = time.monotonic()
                await self.reader.hurry()
            await advanced.wait()
        raise Overloaded("the daemon is shutting down")
