"""Bring a store that an earlier release wrote to today's format. Every role does this before it starts."""

import logging
from typing import Any

import redis
import tenacity

from streamarm.errors import StreamarmError
from streamarm.store.connection import Store
from streamarm.store.keys import Keys
from streamarm.store.packing import STORE_FORMAT

log = logging.getLogger(__name__)


def _to_2(client: redis.Redis, keys: Keys) -> None:
    """Checkpoints hold a state for each model, and the log keeps its own place among the conflicts."""
    views: Any = client.smembers(keys.views)
    for view in views:
        client.unlink(keys.checkpoint(view.decode()))
    client.hsetnx(keys.log, "conflicts_to", client.hget(keys.view("default"), "position") or 0)


# Each step may be cut short and repeated, or be run by several processes at once.
_STEPS = {2: _to_2}


def open_store(store: Store, *, accept_data_loss: bool) -> None:
    store.check(accept_data_loss=accept_data_loss)
    waiting = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(redis.BusyLoadingError), wait=tenacity.wait_fixed(1)
    )
    with store.client() as client:
        waiting(_migrate, client, store.keys)


def _migrate(client: redis.Redis, keys: Keys) -> None:
    found = int(client.hget(keys.log, "format") or STORE_FORMAT)
    if found > STORE_FORMAT:
        raise StreamarmError(f"the store is in format {found} and this release reads {STORE_FORMAT}; upgrade streamarm")
    for target in range(found + 1, STORE_FORMAT + 1):
        log.info("migrating the store to format %d", target)
        _STEPS[target](client, keys)
        client.hset(keys.log, "format", target)
