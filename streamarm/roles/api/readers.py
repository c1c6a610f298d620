"""Where heavy reads run: one thread, in short steps, which stands back while events are being taken in.

More threads would only share the interpreter's lock, and would each hold a sort's memory at once.
"""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from aiohttp import web

from streamarm.log.appending import Overloaded
from streamarm.roles.http.responses import write_chunks

MAX_HEAVY_READS = 32
# A step waits at most this long for ingest, so that steady ingest slows a read but cannot stop it.
YIELD_SECONDS = 0.005


class Readers:
    def __init__(self) -> None:
        self._thread, self._is_quiet = ThreadPoolExecutor(1, "reads"), threading.Event()
        self._heavy = self._posts = 0
        self._is_quiet.set()

    @contextmanager
    def admitted(self) -> Iterator[None]:
        if self._heavy >= MAX_HEAVY_READS:
            raise Overloaded(f"{MAX_HEAVY_READS} heavy reads are under way")
        self._heavy += 1
        try:
            yield
        finally:
            self._heavy -= 1

    @contextmanager
    def standing_back(self) -> Iterator[None]:
        self._posts += 1
        self._is_quiet.clear()
        try:
            yield
        finally:
            self._posts -= 1
            if not self._posts:
                self._is_quiet.set()

    async def run[Value](self, work: Callable[[], Value]) -> Value:
        def step() -> Value:
            self._is_quiet.wait(YIELD_SECONDS)
            return work()

        return await asyncio.get_running_loop().run_in_executor(self._thread, step)

    async def stream(self, response: web.StreamResponse, pieces: Iterator[bytes]) -> None:
        """The next piece is made once the last has gone out."""
        while (piece := await self.run(partial(next, pieces, None))) is not None:
            await write_chunks(response, [piece])

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
