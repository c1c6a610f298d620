"""`streamarm.subscribe`."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Generator
from contextlib import aclosing, suppress
from typing import Any

import msgspec

from streamarm.errors import InputError, Unavailable
from streamarm.rules.query import Query
from streamarm.subscribing import transports
from streamarm.subscribing.replica import Replica, Update
from streamarm.threads import in_background
from streamarm.tokens import token_for
lazy from streamarm.files.catalogues import read_catalogue

MAX_PAUSE_SECONDS = 2

log = logging.getLogger(__name__)


class Subscription:
    """Iterate it with `for` or `async for`. A server that never answered is an error; one that has is waited for."""

    def __init__(
        self,
        url: str = "http://127.0.0.1:8080",
        *,
        view: str = "default",
        token: str | None = None,
        prefix: str = "streamarm",
        show: str = "strong",
        catalogue: Any = None,
        **query: Any,
    ) -> None:
        self._url, self._view, self._prefix = url if "://" in url else f"http://{url}", view, prefix
        self._token, self._show = token or token_for("read"), show
        self._query, self._catalogue, self._scheme = Query.parse(query), None, self._url.partition("://")[0]
        if not self._scheme.startswith(("http", "redis", "unix", "kafka")):
            raise InputError("subscribe to a URL that starts with http://, redis:// or kafka://")
        if show != "strong" and not self._scheme.startswith("http"):
            raise InputError(f"{show} rules are published over HTTP alone")
        if catalogue is not None:
            self._catalogue = read_catalogue(catalogue)

    def __enter__(self) -> Generator[Update]:
        """One iterator, which keeps its place from loop to loop and hangs up at the end of the block."""
        self._entered = self.__iter__()
        return self._entered

    def __exit__(self, *_: object) -> None:
        self._entered.close()

    async def __aenter__(self) -> AsyncGenerator[Update]:
        self._entered_async = self.__aiter__()
        return self._entered_async

    async def __aexit__(self, *_: object) -> None:
        await self._entered_async.aclose()

    async def __aiter__(self) -> AsyncGenerator[Update]:
        replica = Replica(Query() if self._scheme.startswith("http") else self._query, self._catalogue)
        failures: int | None = None
        while True:
            try:
                async with aclosing(self._packets(replica.version_id)) as packets:
                    async for packet in packets:
                        failures = 0
                        if packet and packet.label.type == "delta" and not packet.follows(replica.version_id):
                            replica.version_id = None
                            break
                        if packet and (update := replica.apply(packet)):
                            yield update
            except Unavailable as error:
                if failures is None:
                    raise
                if not failures:
                    log.warning("%s (trying again)", error)
            failures = (failures or 0) + 1
            await asyncio.sleep(min(0.1 * failures, MAX_PAUSE_SECONDS))

    def __iter__(self) -> Generator[Update]:
        """The loop has a thread of its own, so this also works where one is already running, as in a notebook."""
        loop, updates, leaving = asyncio.new_event_loop(), aiter(self), asyncio.Event()

        async def next_update() -> Update:
            return await anext(updates)

        def serve() -> None:
            with asyncio.Runner(loop_factory=lambda: loop) as runner:
                runner.run(leaving.wait())

        in_background(serve)
        try:
            while True:
                yield asyncio.run_coroutine_threadsafe(next_update(), loop).result()
        finally:
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(leaving.set)

    def _packets(self, version_id: str | None) -> transports.Packets:
        if self._scheme.startswith("http"):
            query = msgspec.to_builtins(self._query) | {"view": self._view, "show": self._show}
            return transports.over_http(self._url, self._token, query, version_id)
        if self._scheme == "kafka":
            return transports.over_kafka(self._url, self._prefix, self._view)
        return transports.over_redis(self._url, self._prefix, self._view, version_id)


subscribe = Subscription
