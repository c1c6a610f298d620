"""Start the roles, watch over them, and stop them in order."""

import asyncio
import gc
import logging
import signal
import socket
import sys
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, ExitStack
from functools import partial
from typing import Any

import redis.asyncio
import uvloop
from aiohttp import web

from streamarm.kafka.cluster import topic_of_view
from streamarm.services.followers import Followers
from streamarm.services.http import access
from streamarm.services.http.app import application
from streamarm.services.http.probes import Probes
from streamarm.services.ingest import GroupCommit
from streamarm.services.miner import Miners
from streamarm.services.settings import Settings
from streamarm.services.stream_source import consume
from streamarm.services.warm_up import warm_up
from streamarm.store.appending import LogWriter
from streamarm.store.connection import Store
from streamarm.store.dead_letters import DeadLetters
from streamarm.store.embedded import EmbeddedRedis
from streamarm.store.inbox import Inbox
from streamarm.store.keys import Keys
from streamarm.store.reading import ViewReader
from streamarm.threads import in_background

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
        gc.freeze()
        # The miner often needs the GIL briefly.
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
            roles, client = self._settings.roles, self._store.async_client()
            self._cleanup.push_async_callback(client.aclose)
            if self._settings.kafka and roles != {"api"}:
                from streamarm.kafka.admin import existing_topics

                await existing_topics(self._settings.kafka)
            in_background(partial(warm_up, roles))
            if "miner" in roles:
                await self._start_miners(client)
            commit = self._start_ingest(client, f"{socket.gethostname()}:{port}") if "ingest" in roles else None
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
            from streamarm.services.kafka_relay import relay

            for name in settings.mining.views:
                topic = topic_of_view(settings.rules_topic, name)
                reader = ViewReader(client, self._store.keys, name)
                self._start(relay(settings.kafka, topic, reader, partial(miners.holds, name)))

    def _start_ingest(self, client: redis.asyncio.Redis, consumer: str) -> GroupCommit:
        keys = self._store.keys
        commit = GroupCommit(LogWriter(client, keys))
        self._start(commit.run())
        self._start(consume(Inbox(client, keys, consumer), LogWriter(client, keys), self._settings.feeds))
        if self._settings.kafka and self._settings.topics:
            from streamarm.services.kafka_source import consume_kafka, watch_kafka

            self._start(consume_kafka(self._settings, client))
            self._start(watch_kafka(self._settings.kafka, self._settings.topics))
        return commit

    async def _start_http(self, client: redis.asyncio.Redis, commit: GroupCommit | None) -> None:
        roles, keys = self._settings.roles, self._store.keys
        impatient = self._store.async_client(retries=1)
        self._cleanup.push_async_callback(impatient.aclose)
        followers = Followers(client, keys, self._settings.catalogue)
        probes = Probes(impatient, keys, followers, roles)
        app = application(self._settings, probes, commit, followers, DeadLetters(client, keys))
        # aiohttp inflates and discards the rest of a refused body for the lingering time, without yielding.
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=SHUTDOWN_SECONDS / 2, lingering_time=0.5)
        await runner.setup()
        self._cleanup.push_async_callback(runner.cleanup)
        if "api" in roles:
            self._start(followers.run())
            self._cleanup.callback(followers.close)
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
