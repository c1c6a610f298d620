"""GET /healthz, /readyz and /metrics."""

import asyncio
from collections.abc import Collection
from typing import Annotated, Any, TypedDict

import redis
import redis.asyncio
from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, REGISTRY, generate_latest

from streamarm.log.appending import Overloaded
from streamarm.publish.reader import ViewReader
from streamarm.roles.api.queries import Read
from streamarm.roles.api.status import get_status, sources_of
from streamarm.roles.api.views import Views
from streamarm.roles.metrics import ROLES, TOP_RULES, StoreMetrics
from streamarm.store.keys import Keys


class Probe(TypedDict):
    status: str


class Probes:
    """`client` should not retry: a probe is the one caller that wants bad news at once."""

    def __init__(self, client: redis.asyncio.Redis, keys: Keys, views: Views, roles: Collection[str]) -> None:
        self._client, self._keys, self._views, self._roles = client, keys, views, roles
        for role in roles:
            ROLES.labels(role).set(1)

    async def health(self, _request: web.Request) -> Probe:
        """The process is up."""
        return {"status": "ok"}

    async def readiness(self, _request: web.Request) -> Probe:
        """Redis answers, and the views have published."""
        await self._client.ping()
        for name in await self._views.names() if "api" in self._roles else ():
            progress = await ViewReader(self._client, self._keys, name).progress()
            if not (progress.is_current if "miner" in self._roles else progress.version):
                raise Overloaded(f"the view {name} has not published yet")
        return {"status": "ready"}

    async def metrics(self, request: web.Request) -> Annotated[web.Response, "text/plain"]:
        """Prometheus metrics."""
        try:
            memory = await self._client.info("memory")
            stored = await self._stored(request, memory) if "api" in self._roles else StoreMetrics({})
        except (redis.RedisError, Overloaded):
            stored = StoreMetrics(None)
        body = generate_latest(REGISTRY) + generate_latest(stored)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    async def _stored(self, request: web.Request, memory: dict[str, Any]) -> StoreMetrics:
        store: dict[str, Any] = {
            **await sources_of(self._views),
            "memory": memory["used_memory"],
            "memory_limit": memory["maxmemory"] or memory.get("total_system_memory", 0),
            "dead_letters": await self._client.xlen(self._keys.dead_letters),
        }
        progresses, statuses = [], []
        for name in await self._views.names():
            progress = await ViewReader(self._client, self._keys, name).progress()
            progresses.append({"view": name, "lag": progress.lag, **progress._asdict()})
            store["log_end"] = progress.log_end
            _, store["trimmed_early"] = await ViewReader(self._client, self._keys, name).log_state()
            if progress.version:
                statuses.append(await self._status(request, name))
        return StoreMetrics(store, progresses, statuses)

    async def _status(self, request: web.Request, view: str) -> dict[str, Any]:
        """A split view's members are only counted, so that series do not grow with them."""
        cache = await self._views.of(view)
        rules = (await cache.latest()).result.rules.with_catalogue(self._views.catalogue)
        top = await asyncio.to_thread(lambda: rules.best_first("leverage", TOP_RULES).rows())
        status = await get_status(self._views, request, Read(view))
        return {**status, "top": top, "members": len(status["members"])}
