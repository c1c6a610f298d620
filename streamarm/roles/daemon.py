"""Start the roles, watch over them, and stop them in order."""

import asyncio
import gc
import logging
import signal
import socket
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import redis.asyncio
import uvloop
from aiohttp import web

from streamarm.errors import StreamarmError
from streamarm.log.appending import LogWriter
from streamarm.log.dead_letters import DeadLetters
from streamarm.log.inbox import Inbox
from streamarm.migrations import open_store
from streamarm.publish.definitions import Definitions
from streamarm.roles.api.compare import Comparer
from streamarm.roles.api.log_routes import LogAccess
from streamarm.roles.api.views import Views
from streamarm.roles.app import all_routes, application
from streamarm.roles.http import access
from streamarm.roles.ingest.commit import GroupCommit
from streamarm.roles.ingest.rereading import Rereading
from streamarm.roles.ingest.stream_source import consume
from streamarm.roles.miner.deliveries import deliver
from streamarm.roles.miner.miners import Miners
from streamarm.roles.probes import Probes
from streamarm.roles.settings import Settings
from streamarm.roles.tasks import cancel
from streamarm.roles.warm_up import warm_up
from streamarm.store.connection import Store
from streamarm.store.data_folder import DataFolder
from streamarm.store.embedded import EmbeddedRedis
from streamarm.store.keys import Keys
from streamarm.threads import in_background
lazy from streamarm.kafka.admin import existing_topics
lazy from streamarm.roles.ingest.kafka_worker import consume_kafka, watch_kafka

SHUTDOWN_SECONDS = 5
DISK_RETRY_SECONDS = 60

log = logging.getLogger(__name__)

Companion = Callable[[str], Awaitable[None]]


def run(settings: Settings, reload: Callable[[], Settings], companion: Companion | None = None) -> None:
    """Serve until SIGTERM or Ctrl-C, or until `companion`, which is given the daemon's URL, returns.

    At SIGHUP, `reload` gives the views, digests and catalogue anew.
    """
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as resources:
        listener = resources.enter_context(access.bind(settings.listen, settings.tokens))
        keys = Keys(settings.prefix)
        embedded = None if settings.redis_url else resources.enter_context(EmbeddedRedis(settings.data_dir, keys))
        store = Store(embedded.url if embedded else str(settings.redis_url), keys)
        open_store(store, accept_data_loss=settings.accept_data_loss)
        gc.freeze()
        # The miner often needs the GIL briefly.
        sys.setswitchinterval(0.001)
        uvloop.run(_Daemon(settings, store, listener, embedded).serve(reload, companion))
    log.info("stopped")


class _Daemon:
    def __init__(
        self, settings: Settings, store: Store, listener: socket.socket, embedded: EmbeddedRedis | None
    ) -> None:
        self._embedded, self._witness = embedded, embedded.folder.note_acknowledged if embedded else None
        self._settings, self._store, self._listener = settings, store, listener
        self._duties: list[asyncio.Future[Any]] = []
        self._cleanup = AsyncExitStack()
        self._miners: Miners | None = None

    async def serve(self, reload: Callable[[], Settings], companion: Companion | None) -> None:
        stopping, hung_up = asyncio.Event(), asyncio.Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, hung_up.set)
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stopping.set)
        host, port = self._listener.getsockname()[:2]
        url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        async with self._cleanup:
            self._start(stopping.wait())
            if self._embedded:
                self._start(_keep_running(self._embedded))
            roles, client = self._settings.roles, self._store.async_client()
            self._cleanup.push_async_callback(client.aclose)
            if self._settings.kafka and roles != {"api"}:
                await existing_topics(self._settings.kafka)
            in_background(partial(warm_up, roles))
            if "miner" in roles:
                await self._start_miners()
            needs_replica = not self._settings.accept_data_loss
            writer = LogWriter(client, self._store.keys, self._witness, needs_replica=needs_replica)
            commit = GroupCommit(writer)
            if "ingest" in roles:
                self._start_ingest(client, commit, f"{socket.gethostname()}:{port}")
            views = await self._start_http(commit, writer)
            self._start(self._reload_at(hung_up, reload, views))
            log.info("listening on %s, with Redis at %s", url, self._store)
            if companion:
                self._start(companion(url))
            ended, _ = await asyncio.wait(self._duties, return_when=asyncio.FIRST_COMPLETED)
            ended.pop().result()

    def _start(self, duty: Awaitable[Any]) -> None:
        """The daemon stops when any duty ends. Duties are cancelled in the reverse of the order they started in."""
        task = asyncio.ensure_future(duty)
        self._duties.append(task)
        self._cleanup.push_async_callback(cancel, task)

    async def _start_miners(self) -> None:
        settings = self._settings
        miners = self._miners = Miners(self._store, settings.mining)
        running = asyncio.wrap_future(in_background(miners.run))
        self._duties.append(running)
        self._cleanup.push_async_callback(asyncio.wait, [running], timeout=SHUTDOWN_SECONDS)
        self._cleanup.callback(miners.stop)
        # Readers must be able to tell a version of the last run's settings from one of ours.
        await asyncio.to_thread(miners.has_tried.wait)
        self._start(deliver(lambda: self._settings, miners, self._store))

    def _start_ingest(self, client: redis.asyncio.Redis, commit: GroupCommit, consumer: str) -> None:
        keys = self._store.keys
        self._start(commit.run())
        self._start(
            consume(Inbox(client, keys, consumer), LogWriter(client, keys, self._witness), self._settings.feeds)
        )
        if self._settings.kafka and self._settings.topics:
            self._start(consume_kafka(self._settings, client))
            self._start(watch_kafka(self._settings.kafka, self._settings.topics))

    async def _start_http(self, commit: GroupCommit, writer: LogWriter) -> Views:
        roles, keys = self._settings.roles, self._store.keys
        # Readers have connections of their own, so they cannot keep ingest waiting for one.
        client, impatient = self._store.async_client(), self._store.async_client(retries=1)
        for each in (client, impatient):
            self._cleanup.push_async_callback(each.aclose)
        views = Views(client, keys, self._settings.catalogue)
        probes = Probes(impatient, keys, views, writer, roles)
        self._cleanup.callback(views.readers.close)
        blocking = self._cleanup.enter_context(self._store.client())
        access_to_log = LogAccess(blocking, keys, views)
        routes = all_routes(
            self._settings,
            probes,
            commit,
            views,
            DeadLetters(client, keys),
            access_to_log,
            Definitions(blocking, keys),
            Comparer(blocking, keys, views),
            Rereading(client, self._settings),
        )
        app = application(
            self._settings, routes, views.readers, lambda: self._embedded.write_failure if self._embedded else None
        )
        # aiohttp inflates and discards the rest of a refused body for the lingering time, without yielding.
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=SHUTDOWN_SECONDS / 2, lingering_time=0.5)
        await runner.setup()
        self._cleanup.push_async_callback(runner.cleanup)
        if roles != {"miner"}:
            self._start(views.run())
            self._cleanup.callback(views.close)
        await web.SockSite(runner, self._listener, backlog=1024).start()
        return views

    async def _reload_at(self, asked: asyncio.Event, reload: Callable[[], Settings], views: Views) -> None:
        while await asked.wait():
            asked.clear()
            try:
                new = await asyncio.to_thread(reload)
            except StreamarmError as error:
                log.error("the settings stay as they were: %s", error)
                continue
            self._settings = replace(self._settings, digests=new.digests, catalogue=new.catalogue)
            views.catalogue = new.catalogue
            if self._miners:
                self._miners.reconfigure(new.mining.views, new.mining.costs)
            log.info("the settings file has been read again, for its views, digests and catalogue")


async def _keep_running(embedded: EmbeddedRedis) -> None:
    while True:
        await asyncio.sleep(0.25)
        if not embedded.is_running:
            await asyncio.to_thread(embedded.note_death)
            if embedded.write_failure:
                log.error("%s; nothing is acknowledged until there is room", embedded.write_failure)
                await _until_there_is_room(embedded.folder)
            else:
                log.warning("the embedded Redis has died; starting it again")
            await asyncio.to_thread(embedded.start)


async def _until_there_is_room(folder: DataFolder) -> None:
    """Or for a while: a quota or a failing disk does not show in the free space."""
    enough, deadline = folder.free_bytes() + (1 << 20), time.monotonic() + DISK_RETRY_SECONDS
    while folder.free_bytes() < enough and (time.monotonic() < deadline or not folder.free_bytes() >> 20):  # noqa: ASYNC110
        await asyncio.sleep(0.25)
