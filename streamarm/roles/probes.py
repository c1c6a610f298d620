"""GET /healthz, /readyz and /metrics."""

from collections.abc import Collection
from contextlib import suppress
from typing import Annotated, Any, TypedDict

import redis
import redis.asyncio
from aiohttp import web
from prometheus_client import REGISTRY, generate_latest

from streamarm.log.appending import LogWriter, Overloaded
from streamarm.publish.reader import ViewReader
from streamarm.roles.api.queries import shared
from streamarm.roles.api.status import sources_of, status_of
from streamarm.roles.api.view_cache import NoSuchView
from streamarm.roles.api.views import Views
from streamarm.roles.metrics import INGEST_REFUSING, ROLES, TOP_RULES, StoreMetrics
from streamarm.store.keys import Keys
from streamarm.store.packing import Unreadable
from streamarm.views.spec import DEFAULT_VIEW


class Probe(TypedDict):
    status: str


class Probes:
    """`client` should not retry: a probe is the one caller that wants bad news at once."""

    def __init__(
        self, client: redis.asyncio.Redis, keys: Keys, views: Views, writer: LogWriter, roles: Collection[str]
    ) -> None:
        self._client, self._keys, self._views, self._writer, self._roles = client, keys, views, writer, roles
        self._has_published = False
        for role in roles:
            ROLES.labels(role).set(1)

    async def health(self, _request: web.Request) -> Probe:
        """The process is up."""
        return {"status": "ok"}

    async def readiness(self, _request: web.Request) -> Probe:
        """Redis answers, ingest takes events, and the views have published."""
        await self._client.ping()
        if refusal := await self._refusal():
            raise Overloaded(f"ingest is refusing events: {refusal}")
        # Only at the start: a view that is added later, or fails, must not take the process out of service.
        for name in await self._views.names() if "api" in self._roles and not self._has_published else ():
            progress = await ViewReader(self._client, self._keys, name).progress()
            is_left_alone = (progress.failure and not progress.has_miner) or not (
                progress.is_defined or name == DEFAULT_VIEW
            )
            if not (is_left_alone or (progress.is_current if "miner" in self._roles else progress.version)):
                raise Overloaded(f"the view {name} has not published yet")
        self._has_published = True
        return {"status": "ready"}

    async def metrics(self, _request: web.Request) -> Annotated[web.Response, "text/plain"]:
        """Prometheus metrics."""
        try:
            memory = await self._client.info("memory")
            stored = await self._stored(memory) if "api" in self._roles else StoreMetrics({})
            INGEST_REFUSING.set(bool(await self._refusal()))
        except redis.RedisError, Overloaded:
            stored = StoreMetrics(None)
        body = generate_latest(REGISTRY) + generate_latest(stored)
        return web.Response(body=body, headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"})

    async def _refusal(self) -> str | None:
        return await self._writer.refusal(self._client) if "ingest" in self._roles else None

    async def _stored(self, memory: dict[str, Any]) -> StoreMetrics:
        whole_log = ViewReader(self._client, self._keys, DEFAULT_VIEW)
        store: dict[str, Any] = {
            **await sources_of(self._views),
            "memory": memory["used_memory"],
            "memory_limit": memory["maxmemory"] or memory.get("total_system_memory", 0),
            "reserved": int(await self._client.hget(self._keys.reserved, "") or 0),
            "dead_letters": await self._client.xlen(self._keys.dead_letters),
            "log_end": (await whole_log.progress()).log_end,
            "trimmed_early": (await whole_log.log_state())[1],
        }
        progresses, statuses = [], []
        for name in await self._views.names():
            progress = await ViewReader(self._client, self._keys, name).progress()
            progresses.append(
                {"view": name, "lag": progress.lag, "has_failed": bool(progress.failure), **progress._asdict()}
            )
            with suppress(NoSuchView, Unreadable):
                statuses += [await self._status(name)] if progress.version else []
        return StoreMetrics(store, progresses, statuses)

    async def _status(self, name: str) -> dict[str, Any]:
        """A split view's members are only counted, so that series do not grow with them."""
        view = await self._views.of(name)
        version, status = await view.latest(), await status_of(view)
        rules = version.result.rules.with_catalogue(self._views.catalogue)
        top = await self._views.readers.run(
            lambda: shared(version, "top", lambda: rules.best_first("leverage", TOP_RULES).rows())
        )
        return {**status, "top": top, "members": len(status["members"])}
