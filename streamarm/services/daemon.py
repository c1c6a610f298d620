"""Start the roles, watch over them, and stop them in order."""

import asyncio
import gc
import logging
import signal
import socket
import sys
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, ExitStack
from typing import Any

import uvloop
from aiohttp import web

from streamarm.services.follower import Follower
from streamarm.services.http import access
from streamarm.services.http.app import application
from streamarm.services.http.probes import Probes
from streamarm.services.ingest import GroupCommit
from streamarm.services.miner import ViewMiner
from streamarm.services.settings import Settings
from streamarm.services.stream_source import consume
from streamarm.services.threads import in_background
from streamarm.store.appending import LogWriter
from streamarm.store.connection import Store
from streamarm.store.embedded import EmbeddedRedis
from streamarm.store.inbox import Inbox
from streamarm.store.keys import Keys
from streamarm.store.reading import ViewReader
from streamarm.stream.warm_up import warm_up

SHUTDOWN_SECONDS = 5

log = logging.getLogger(__name__)

Companion = Callable[[str], Awaitable[None]]


def run(settings: Settings, companion: Companion | None = None) -> None:
    """Serve until SIGTERM or Ctrl-C, or until `companion`, which is given the daemon's URL, returns."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as resources:
        listener = resources.enter_context(access.bind(settings.listen, settings.token))
        embedded = None if settings.redis_url else resources.enter_context(EmbeddedRedis(settings.data_dir))
        store = Store(embedded.url if embedded else str(settings.redis_url), Keys(settings.prefix))
        store.check(accept_data_loss=settings.accept_data_loss)
        # Decoding makes millions of short-lived objects without cycles, and the miner often needs the GIL briefly.
        gc.freeze()
        gc.set_threshold(200_000)
        sys.setswitchinterval(0.001)
        uvloop.run(_Daemon(settings, store, listener).serve(embedded, companion))
    log.info("stopped")


class _Daemon:
    def __init__(self, settings: Settings, store: Store, listener: socket.socket) -> None:
        self._settings, self._store, self._listener = settings, store, listener
        self._duties: list[asyncio.Future[Any]] = []
        self._cleanup = AsyncExitStack()

    async def serve(self, embedded: EmbeddedRedis | None, companion: Companion | None) -> None:
        stopping = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stopping.set)
        host, port = self._listener.getsockname()[:2]
        url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        async with self._cleanup:
            self._start(stopping.wait())
            if embedded:
                self._start(_keep_running(embedded))
            if "miner" in self._settings.roles:
                await self._start_miners()
            await self._start_http(consumer=f"{socket.gethostname()}:{port}")
            log.info("listening on %s, with Redis at %s", url, self._store)
            if companion:
                self._start(companion(url))
            ended, _ = await asyncio.wait(self._duties, return_when=asyncio.FIRST_COMPLETED)
            ended.pop().result()

    def _start(self, duty: Awaitable[Any]) -> None:
        """The daemon stops when any duty ends. Duties are cancelled in the reverse of the order they started in."""
        task = asyncio.ensure_future(duty)
        self._duties.append(task)
        self._cleanup.push_async_callback(_cancel, task)

    async def _start_miners(self) -> None:
        mining = self._settings.mining
        miners = [ViewMiner(self._store, mining, name) for name in mining.views]
        running = [asyncio.wrap_future(in_background(miner.run)) for miner in miners]
        self._duties += running
        self._cleanup.push_async_callback(asyncio.wait, running, timeout=SHUTDOWN_SECONDS)
        in_background(warm_up)
        for miner in miners:
            self._cleanup.callback(miner.stopping.set)
            # Readers must be able to tell a version of the last run's settings from one of ours.
            await asyncio.to_thread(miner.has_tried.wait)

    async def _start_http(self, consumer: str) -> None:
        roles, keys = self._settings.roles, self._store.keys
        client, impatient = self._store.async_client(), self._store.async_client(retries=1)
        self._cleanup.push_async_callback(client.aclose)
        self._cleanup.push_async_callback(impatient.aclose)
        inbox = Inbox(client, keys, consumer)
        commit = None
        if "ingest" in roles:
            commit = GroupCommit(LogWriter(client, keys))
            self._start(commit.run())
            self._start(consume(inbox, LogWriter(client, keys)))
        names = self._settings.mining.views if roles != {"ingest"} else ()
        followers = {name: Follower(ViewReader(client, keys, name), inbox) for name in names}
        probes = Probes(impatient, keys, list(followers.values()))
        app = application(self._settings.token, probes, commit, followers if "api" in roles else {})
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=SHUTDOWN_SECONDS / 2)
        await runner.setup()
        self._cleanup.push_async_callback(runner.cleanup)
        for follower in followers.values():
            self._start(follower.run())
            self._cleanup.callback(follower.close)
        await web.SockSite(runner, self._listener, backlog=1024).start()


async def _keep_running(embedded: EmbeddedRedis) -> None:
    while True:
        await asyncio.sleep(0.25)
        if not embedded.is_running:
            log.warning("the embedded Redis has died; starting it again")
            await asyncio.to_thread(embedded.start)


async def _cancel(task: asyncio.Future[Any]) -> None:
    # A library may swallow a cancellation that lands just as its own timeout ends.
    while task.cancel():
        await asyncio.wait([task], timeout=0.1)
