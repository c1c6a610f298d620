"""GET /healthz, /readyz and /metrics."""

import asyncio
from collections.abc import Collection
from typing import Any

import redis
import redis.asyncio
from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, REGISTRY, generate_latest

from streamarm.services.followers import Followers
from streamarm.services.http.responses import json_response
from streamarm.services.metrics import ROLES, TOP_RULES, StoreMetrics
from streamarm.store.appending import Overloaded
from streamarm.store.keys import Keys
from streamarm.store.reading import ViewReader


class Probes:
    """`client` should not retry: a probe is the one caller that wants bad news at once."""

    def __init__(self, client: redis.asyncio.Redis, keys: Keys, followers: Followers, roles: Collection[str]) -> None:
        self._client, self._keys, self._followers, self._roles = client, keys, followers, roles
        for role in roles:
            ROLES.labels(role).set(1)

    async def health(self, _request: web.Request) -> web.Response:
        return json_response({"status": "ok"})

    async def readiness(self, _request: web.Request) -> web.Response:
        await self._client.ping()
        for name in await self._followers.names() if "api" in self._roles else ():
            progress = await ViewReader(self._client, self._keys, name).progress()
            if not (progress.is_current if "miner" in self._roles else progress.version):
                raise Overloaded(f"the view {name} has not published yet")
        return json_response({"status": "ready"})

    async def metrics(self, _request: web.Request) -> web.Response:
        try:
            memory = await self._client.info("memory")
            stored = await self._stored(memory) if "api" in self._roles else StoreMetrics({})
        except (redis.RedisError, Overloaded):
            stored = StoreMetrics(None)
        body = generate_latest(REGISTRY) + generate_latest(stored)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    async def _stored(self, memory: dict[str, Any]) -> StoreMetrics:
        store = await self._followers.sources() | {
            "memory": memory["used_memory"],
            "memory_limit": memory["maxmemory"] or memory.get("total_system_memory", 0),
            "dead_letters": await self._client.xlen(self._keys.dead_letters),
        }
        progresses, statuses = [], []
        for name in await self._followers.names():
            progress = await ViewReader(self._client, self._keys, name).progress()
            progresses.append({"view": name, "lag": progress.lag, **progress._asdict()})
            store["log_end"] = progress.log_end
            if progress.version:
                statuses.append(await self._status(name))
        return StoreMetrics(store, progresses, statuses)

    async def _status(self, view: str) -> dict[str, Any]:
        """A split view's members are only counted, so that series do not grow with them."""
        follower = await self._followers.of(view)
        rules = (await follower.latest()).result.rules.with_catalogue(self._followers.catalogue)
        top = await asyncio.to_thread(lambda: rules.best_first("leverage", TOP_RULES).rows())
        return await follower.status() | {"top": top, "members": len(await follower.reader.members())}
