"""Connect to Redis, and check that it can keep our promises."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, cast
from urllib.parse import urlsplit

import redis
import redis.asyncio
import redis.asyncio.retry
import redis.asyncio.sentinel
import redis.retry
import redis.sentinel
from redis.backoff import ExponentialBackoff
from redis.connection import parse_url

from streamarm.errors import InputError, StreamarmError
from streamarm.store.keys import Keys

LEAST_VERSION = 7
DURABLE_SETTINGS = {
    "appendonly": "yes",
    "appendfsync": "always",
    "no-appendfsync-on-rewrite": "no",
    "maxmemory-policy": "noeviction",
}
_OPTIONS: dict[str, Any] = {"protocol": 2, "socket_connect_timeout": 3, "socket_timeout": 30}
_BACKOFF = ExponentialBackoff(cap=0.5, base=0.02)
_RETRIES = 8
_CONNECTIONS = 50
_SENTINEL_SCHEMES = ("redis+sentinel://", "rediss+sentinel://")
_FORMS = (
    "redis must be a URL such as redis://127.0.0.1:6379, rediss://..., redis+sentinel://HOST:PORT/SERVICE or "
    "unix://..., with any password percent-encoded"
)


@dataclass(frozen=True)
class Store:
    """Where the data lives. A command is sent again after a lost reply, so every write must be safe to repeat."""

    url: str = field(repr=False)
    keys: Keys

    def __post_init__(self) -> None:
        """A password with a bare / or # would be read as part of the address, and be shown as that."""
        try:
            parts = urlsplit(self.url)
            if parts.scheme != "unix" and ("@" in parts.path + parts.fragment or parts.netloc.endswith(":")):
                raise ValueError
            self.client().close()
        except ValueError, TypeError:
            raise InputError(_FORMS) from None

    def __str__(self) -> str:
        """The address without credentials."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    def client(self, retries: int = _RETRIES) -> redis.Redis:
        retry = redis.retry.Retry(_BACKOFF, retries)
        if self.url.startswith(_SENTINEL_SCHEMES):
            return cast(redis.Redis, self._master(redis.sentinel.Sentinel, redis.retry.Retry(_BACKOFF, 0), retry))
        pool = redis.BlockingConnectionPool.from_url(self.url, retry=retry, max_connections=_CONNECTIONS, **_OPTIONS)
        return redis.Redis.from_pool(pool)

    def async_client(self, retries: int = _RETRIES, connections: int = _CONNECTIONS) -> redis.asyncio.Redis:
        retry = redis.asyncio.retry.Retry(_BACKOFF, retries)
        if self.url.startswith(_SENTINEL_SCHEMES):
            once = redis.asyncio.retry.Retry(_BACKOFF, 0)
            return cast(redis.asyncio.Redis, self._master(redis.asyncio.sentinel.Sentinel, once, retry))
        pool = redis.asyncio.BlockingConnectionPool.from_url(
            self.url, retry=retry, max_connections=connections, **_OPTIONS
        )
        return redis.asyncio.Redis.from_pool(pool)

    def check(self, *, accept_data_loss: bool) -> None:
        try:
            with self.client(retries=1) as client:
                version = str(client.info("server")["redis_version"])
                if int(version.split(".")[0]) < LEAST_VERSION:
                    raise StreamarmError(f"Redis at {self} is {version}; streamarm needs {LEAST_VERSION}.0 or later")
                if not accept_data_loss:
                    self._check_durability(client)
        except (redis.RedisError, OSError, TypeError) as error:
            raise StreamarmError(f"cannot use Redis at {self}: {error}") from error

    def _master(self, sentinel: Callable[..., Any], once: object, retry: object) -> Any:
        """`redis+sentinel://[user:password@]host:port,host:port/service[/db][?sentinel_password=...]`"""
        parts = urlsplit(self.url)
        credentials, at, hosts = parts.netloc.rpartition("@")
        _, service, *db = parts.path.split("/")
        options: dict[str, Any] = parse_url(f"redis://{credentials}{at}/{''.join(db)}?{parts.query}")  # type: ignore[no-untyped-call]
        options |= {"ssl": parts.scheme.startswith("rediss"), **_OPTIONS}
        own = {"username": options.pop("sentinel_username", None), "password": options.pop("sentinel_password", None)}
        addresses = [(host.hostname, host.port or 26379) for host in (urlsplit(f"//{h}") for h in hosts.split(","))]
        sentinels = sentinel(addresses, sentinel_kwargs=options | own | {"db": 0, "socket_timeout": 2, "retry": once})
        return sentinels.master_for(service, retry=retry, max_connections=10_000, **options)

    def _check_durability(self, client: redis.Redis) -> None:
        try:
            actual = client.config_get(*DURABLE_SETTINGS)
        except redis.ResponseError:
            actual = {}
        if fixes := [f"'{name} {value}'" for name, value in DURABLE_SETTINGS.items() if actual.get(name) != value]:
            cause = "could lose acknowledged baskets" if actual else "hides its settings, so it may lose baskets"
            raise StreamarmError(f"Redis at {self} {cause}: set {', '.join(fixes)}, or pass --accept-data-loss")
