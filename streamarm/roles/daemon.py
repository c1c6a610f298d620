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
from functools import partial
from typing import Any

import redis.asyncio
import uvloop
from aiohttp import web

from streamarm.kafka.cluster import topic_of_view
from streamarm.log.appending import LogWriter
from streamarm.log.dead_letters import DeadLetters
from streamarm.log.inbox import Inbox
from streamarm.migrations import open_store
from streamarm.publish.reader import ViewReader
from streamarm.roles.api.log_routes import LogAccess
from streamarm.roles.api.views import Views
from streamarm.roles.app import all_routes, application
from streamarm.roles.http import access
from streamarm.roles.ingest.commit import GroupCommit
from streamarm.roles.ingest.stream_source import consume
from streamarm.roles.miner.miners import Miners
from streamarm.roles.probes import Probes
from streamarm.roles.settings import Settings
from streamarm.roles.warm_up import warm_up
from streamarm.store.connection import Store
from streamarm.store.data_folder import DataFolder
from streamarm.store.embedded import EmbeddedRedis
from streamarm.store.keys import Keys
from streamarm.threads import in_background

SHUTDOWN_SECONDS = 5
# Longer than any duty's own cleanup may take.
CLEANUP_SECONDS = 7
DISK_RETRY_SECONDS = 60

log = logging.getLogger(__name__)

Companion = Callable[[str], Awaitable[None]]


def run(settings: Settings, companion: Companion | None = None) -> None:
    """Serve until SIGTERM or Ctrl-C, or until `companion`, which is given the daemon's URL, returns."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as resources:
        listener = resources.enter_context(access.bind(settings.listen, settings.token))
        keys = Keys(settings.prefix)
        embedded = None if settings.redis_url else resources.enter_context(EmbeddedRedis(settings.data_dir, keys))
        store = Store(embedded.url if embedded else str(settings.redis_url), keys)
        open_store(store, accept_data_loss=settings.accept_data_loss)
        gc.freeze()
        # The miner often needs the GIL briefly.
        sys.setswitchinterval(0.001)
        uvloop.run(_Daemon(settings, store, listener, embedded).serve(companion))
    log.info("stopped")


class _Daemon:
    def __init__(
        self, settings: Settings, store: Store, listener: socket.socket, embedded: EmbeddedRedis | None
    ) -> None:
        self._embedded, self._witness = embedded, embedded.folder.note_acknowledged if embedded else None
        self._settings, self._store, self._listener = settings, store, listener
        self._duties: list[asyncio.Future[Any]] = []
        self._cleanup = AsyncExitStack()

    async def serve(self, companion: Companion | None) -> None:
        stopping = asyncio.Event()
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
                from streamarm.kafka.admin import existing_topics

                await existing_topics(self._settings.kafka)
            in_background(partial(warm_up, roles))
            if "miner" in roles:
                await self._start_miners(client)
            needs_replica = not self._settings.accept_data_loss
            commit = GroupCommit(LogWriter(client, self._store.keys, self._witness, needs_replica=needs_replica))
            if "ingest" in roles:
                self._start_ingest(client, commit, f"{socket.gethostname()}:{port}")
            await self._start_http(client, commit)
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

    async def _start_miners(self, client: redis.asyncio.Redis) -> None:
        settings = self._settings
        miners = Miners(self._store, settings.mining)
        running = asyncio.wrap_future(in_background(miners.run))
        self._duties.append(running)
        self._cleanup.push_async_callback(asyncio.wait, [running], timeout=SHUTDOWN_SECONDS)
        self._cleanup.callback(miners.stopping.set)
        # Readers must be able to tell a version of the last run's settings from one of ours.
        await asyncio.to_thread(miners.has_tried.wait)
        if settings.kafka and settings.rules_topic:
            from streamarm.roles.miner.kafka_relay import relay

            for name in settings.mining.views:
                topic = topic_of_view(settings.rules_topic, name)
                reader = ViewReader(client, self._store.keys, name)
                self._start(relay(settings.kafka, topic, reader, partial(miners.holds, name)))

    def _start_ingest(self, client: redis.asyncio.Redis, commit: GroupCommit, consumer: str) -> None:
        keys = self._store.keys
        self._start(commit.run())
        self._start(
            consume(Inbox(client, keys, consumer), LogWriter(client, keys, self._witness), self._settings.feeds)
        )
        if self._settings.kafka and self._settings.topics:
            from streamarm.roles.ingest.kafka_source import consume_kafka, watch_kafka

            self._start(consume_kafka(self._settings, client))
            self._start(watch_kafka(self._settings.kafka, self._settings.topics))

    async def _start_http(self, client: redis.asyncio.Redis, commit: GroupCommit) -> None:
        roles, keys = self._settings.roles, self._store.keys
        impatient = self._store.async_client(retries=1)
        self._cleanup.push_async_callback(impatient.aclose)
        views = Views(client, keys, self._settings.catalogue)
        probes = Probes(impatient, keys, views, roles)
        access_to_log = LogAccess(self._cleanup.enter_context(self._store.client()), keys, views)
        routes = all_routes(self._settings.feeds, probes, commit, views, DeadLetters(client, keys), access_to_log)
        app = application(self._settings, routes, lambda: self._embedded.write_failure if self._embedded else None)
        # aiohttp inflates and discards the rest of a refused body for the lingering time, without yielding.
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=SHUTDOWN_SECONDS / 2, lingering_time=0.5)
        await runner.setup()
        self._cleanup.push_async_callback(runner.cleanup)
        if roles != {"miner"}:
            self._start(views.run())
            self._cleanup.callback(views.close)
        await web.SockSite(runner, self._listener, backlog=1024).start()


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


async def _cancel(task: asyncio.Future[Any]) -> None:
    """Leave the duty to clean up. It is cancelled again only if a library has swallowed the first cancellation."""
    while task.cancel():
        await asyncio.wait([task], timeout=CLEANUP_SECONDS)
