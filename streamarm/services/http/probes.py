"""GET /healthz, /readyz and /metrics."""

from collections.abc import Sequence

import redis
import redis.asyncio
from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, REGISTRY, generate_latest

from streamarm.services.follower import Follower
from streamarm.services.http.responses import json_response
from streamarm.services.metrics import StoreMetrics
from streamarm.store.appending import Overloaded
from streamarm.store.inbox import Inbox
from streamarm.store.keys import Keys


class Probes:
    """`client` should not retry: a probe is the one caller that wants bad news at once."""

    def __init__(self, client: redis.asyncio.Redis, keys: Keys, followers: Sequence[Follower]) -> None:
        self._client, self._keys, self._followers = client, keys, followers

    async def health(self, _request: web.Request) -> web.Response:
        return json_response({"status": "ok"})

    async def readiness(self, _request: web.Request) -> web.Response:
        await self._client.ping()
        for follower in self._followers:
            if not (await follower.reader.progress()).is_current:
                raise Overloaded(f"the view {follower.reader.name} has not published yet")
        return json_response({"status": "ready"})

    async def metrics(self, _request: web.Request) -> web.Response:
        try:
            store = {
                "memory": (await self._client.info("memory"))["used_memory"],
                "dead_letters": await self._client.xlen(self._keys.dead_letters),
                "backlog": await Inbox(self._client, self._keys).backlog(),
            }
            statuses = [await each.status() for each in self._followers if (await each.reader.progress()).version]
            stored = StoreMetrics(store, statuses)
        except (redis.RedisError, Overloaded):
            stored = StoreMetrics(None, [])
        body = generate_latest(REGISTRY) + generate_latest(stored)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})
