"""Connect to Redis, and check that it can keep our promises."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import redis
import redis.asyncio
import redis.asyncio.retry
import redis.retry
from redis.backoff import ExponentialBackoff

from streamarm.errors import InputError, StreamarmError
from streamarm.formats.packing import FORMAT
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


@dataclass(frozen=True)
class Store:
    """Where the data lives. A command is sent again after a lost reply, so every write must be safe to repeat."""

    url: str = field(repr=False)
    keys: Keys

    def __str__(self) -> str:
        """The address without credentials."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    def client(self, retries: int = _RETRIES) -> redis.Redis:
        return redis.Redis.from_url(self.url, retry=redis.retry.Retry(_BACKOFF, retries), **_OPTIONS)

    def async_client(self, retries: int = _RETRIES) -> redis.asyncio.Redis:
        retry = redis.asyncio.retry.Retry(_BACKOFF, retries)
        pool = redis.asyncio.BlockingConnectionPool.from_url(self.url, retry=retry, **_OPTIONS)
        return redis.asyncio.Redis.from_pool(pool)

    def check(self, *, accept_data_loss: bool) -> None:
        try:
            client = self.client(retries=1)
        except ValueError as error:
            raise InputError(
                "redis must be a URL such as redis://127.0.0.1:6379, rediss://... or unix://..."
            ) from error
        try:
            with client:
                version = str(client.info("server")["redis_version"])
                if int(version.split(".")[0]) < LEAST_VERSION:
                    raise StreamarmError(f"Redis at {self} is {version}; streamarm needs {LEAST_VERSION}.0 or later")
                if not accept_data_loss:
                    self._check_durability(client)
                with suppress(redis.BusyLoadingError):
                    check_format(client.hget(self.keys.log, "format"))
        except redis.RedisError as error:
            raise StreamarmError(f"cannot use Redis at {self}: {error}") from error

    def _check_durability(self, client: redis.Redis) -> None:
        try:
            actual = client.config_get(*DURABLE_SETTINGS)
        except redis.ResponseError:
            actual = {}
        if fixes := [f"'{name} {value}'" for name, value in DURABLE_SETTINGS.items() if actual.get(name) != value]:
            cause = "could lose acknowledged baskets" if actual else "hides its settings, so it may lose baskets"
            raise StreamarmError(f"Redis at {self} {cause}: set {', '.join(fixes)}, or pass --accept-data-loss")


def check_format(stored: bytes | str | None) -> None:
    if stored is not None and int(stored) != FORMAT:
        raise StreamarmError(f"the store is in format {int(stored)} and this release reads {FORMAT}; upgrade streamarm")
