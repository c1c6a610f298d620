"""Packets from HTTP, Redis or Kafka. Each transport yields None once it is through, and ends or raises when cut off."""

from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from typing import Any
from urllib.parse import urlsplit

lazy import httpx
lazy import redis
lazy from httpx_sse import EventSource

from streamarm.errors import InputError, StreamarmError, Unavailable
from streamarm.publish.wire import Assembler, Packet
lazy from streamarm.kafka import rules_topic
lazy from streamarm.kafka.admin import KAFKA_ERRORS, existing_topics
lazy from streamarm.kafka.cluster import Cluster, topic_of_view
lazy from streamarm.publish.update_stream import UpdateStream
lazy from streamarm.store.connection import Store
lazy from streamarm.store.keys import Keys

Packets = AsyncGenerator[Packet | None]
# Heartbeats come every ten seconds.
SILENCE_SECONDS = 45


async def over_http(url: str, token: str | None, query: Mapping[str, Any], version_id: str | None) -> Packets:
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    headers |= {"Last-Event-ID": version_id} if version_id else {}
    address, assembler = url.rstrip("/").removesuffix("/v1/updates") + "/v1/updates", Assembler()
    try:
        async with (
            httpx.AsyncClient(timeout=httpx.Timeout(SILENCE_SECONDS, connect=5), headers=headers) as client,
            client.stream("GET", address, params={**query, "format": "parts"}) as response,
        ):
            if not response.headers.get("Content-Type", "").startswith("text/event-stream"):
                is_ours = response.headers.get("Content-Type") == "application/json" and await response.aread()
                error = response.json().get("error") if is_ours else "it is no streamarm daemon"
                failure = Unavailable if response.status_code in (502, 503, 504) else StreamarmError
                raise failure(f"{shown(url)} answered {response.status_code}: {error}")
            yield None
            async for event in EventSource(response).aiter_sse():
                if event.data and (packet := assembler.add(event.data.encode())):
                    yield packet
    except httpx.TransportError as error:
        raise Unavailable(f"cannot reach a daemon at {shown(url)}: {error}; is `streamarm run` up?") from error
    except httpx.InvalidURL as error:
        raise InputError("the address must be a URL such as http://127.0.0.1:8080") from error


async def over_redis(url: str, prefix: str, view: str, version_id: str | None) -> Packets:
    store = Store(url, Keys(prefix))
    try:
        async with store.async_client(retries=1) as client:
            known: Any = await client.smembers(store.keys.views)
            if known and view.partition("/")[0].encode() not in known:
                raise InputError(f"there is no view {view!r}; the views are {b', '.join(sorted(known)).decode()}")
            yield None
            async for packet in UpdateStream(client, store.keys, view).follow(version_id):
                yield packet
    except redis.RedisError as error:
        raise Unavailable(f"cannot use Redis at {store}: {error}") from error


async def over_kafka(url: str, prefix: str, view: str) -> Packets:
    cluster = Cluster.parse(url)
    topic = topic_of_view(urlsplit(url).path.strip("/") or f"{prefix}.rules", view)
    if topic not in await existing_topics(cluster):
        raise Unavailable(f"Kafka at {cluster} has no topic {topic}")
    yield None
    try:
        async with aclosing(rules_topic.follow(cluster, topic)) as packets:
            async for packet in packets:
                yield packet
    except KAFKA_ERRORS as error:
        raise Unavailable(f"cannot read {topic}: {error}") from error


def shown(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
