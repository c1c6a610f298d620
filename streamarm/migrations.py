"""Bring a store that an earlier release wrote to today's format. Every role does this before it starts."""

import logging
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

import msgspec
import numpy as np
import redis
import tenacity

from streamarm.errors import StreamarmError
from streamarm.log.compaction import Compactor, sole_compactor
from streamarm.log.ids import NO_BASKET, Outcome
from streamarm.log.ledger import Ledger, LogStart, Mark
from streamarm.log.redis_log import RedisLog
from streamarm.store.connection import Store
from streamarm.store.keys import Keys
from streamarm.store.packing import STORE_FORMAT, unpack
from streamarm.times import NO_TIME

log = logging.getLogger(__name__)


class _StartOf1(msgspec.Struct):
    mark: dict[str, Any]
    total: int
    repeats: Any


def _to_2(event_log: RedisLog, compactor: Compactor) -> None:
    """Write down the times that format 1 implied, and drop the events whose items it had stripped.

    There, a basket without a time took the newest one, once the log held any. Checkpoints are rebuilt from the log,
    and a view's other keys now end with its name.
    """
    client, keys = event_log.client, event_log.keys
    views: Any = client.smembers(keys.views)
    for view in map(bytes.decode, views):
        client.unlink(f"{keys.view(view)}:checkpoint")
        for kind, key in (("members", keys.members(view)), ("history", keys.history(view))):
            if client.exists(old_key := f"{keys.view(view)}:{kind}"):
                client.rename(old_key, key)
    client.hsetnx(keys.log, "conflicts_to", client.hget(keys.view("default"), "position") or 0)
    origin, stripped, is_done = event_log.fields("origin", "stripped", "log_start")
    if is_done:
        return
    old = unpack(origin, _StartOf1) if origin else _StartOf1(Mark()._asdict(), 0, np.empty(0, np.uint8))
    first = Mark(**{name: old.mark[name] for name in Mark._fields})
    ledger = Ledger(LogStart(first, first.position + np.flatnonzero(np.unpackbits(old.repeats, count=old.total))))
    # Format 1 remembered an id for as long as it had any event of it.
    ledger.forgotten_before = NO_BASKET
    newest_us, has_times = first.newest_us, old.mark.get("has_timestamps", False)
    for start, stop in event_log.extents(0):
        block, before = compactor.read(start, stop), ledger.now
        is_new = ledger.enter(block).effects == Outcome.COUNTED
        is_untimed = is_new & (block.times_us == NO_TIME)
        follows_a_time = np.logical_or.accumulate(is_new & ~is_untimed) | has_times
        takes_newest = is_untimed & follows_a_time
        own_times = np.where(is_new & ~takes_newest, block.event_times_us, NO_TIME)
        newest = np.maximum(np.maximum.accumulate(own_times), newest_us)
        newest_us, has_times = int(newest[-1]), follows_a_time[-1]
        if start < int(stripped or 0) <= stop:
            kept = int(stripped) - start
            first = Mark(
                start + kept,
                before.places + int(is_new[:kept].sum()),
                int(newest[kept - 1]),
                int(block.arrivals_us[kept - 1]),
            )
        if takes_newest.any():
            compactor.replace(start, replace(block, times_us=np.where(takes_newest, newest, block.times_us)))
    if first.position:
        compactor.drop_before(ledger.start_at(first))
    client.hdel(keys.log, "origin", "stripped")


# A step may be cut short, and is then run again.
_STEPS = {2: _to_2}


def open_store(store: Store, *, accept_data_loss: bool) -> None:
    store.check(accept_data_loss=accept_data_loss)
    waiting = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(redis.BusyLoadingError), wait=tenacity.wait_fixed(1)
    )
    try:
        with store.client() as client:
            waiting(_migrate, client, store.keys)
            _point_out_other_logs(client, store.keys)
    except redis.RedisError as error:
        raise StreamarmError(f"cannot use Redis at {store}: {error}") from error


def _migrate(client: redis.Redis, keys: Keys) -> None:
    def found() -> int:
        return int(client.hget(keys.log, "format") or STORE_FORMAT)

    if found() > STORE_FORMAT:
        raise StreamarmError(
            f"the store is in format {found()} and this release reads {STORE_FORMAT}; upgrade streamarm"
        )
    while found() < STORE_FORMAT:
        with sole_compactor(event_log := RedisLog(client, keys)) as compactor:
            # Another process may have done it while this one waited.
            if (target := found() + 1) <= STORE_FORMAT:
                log.info("migrating the store to format %d", target)
                _STEPS[target](event_log, compactor)
                client.hset(keys.log, "format", target)


def _point_out_other_logs(client: redis.Redis, keys: Keys) -> None:
    """A new log beside another is often a mistyped prefix. A Redis that is large or forbids SCAN gives no hint."""
    if int(client.hget(keys.log, "end") or 0):
        return
    with suppress(redis.ResponseError):
        _, found = client.scan(match="*:log:index", count=100_000)
        if others := sorted(
            {repr(cast(bytes, key).decode(errors="replace").removesuffix(":log:index")) for key in found}
        ):
            log.warning(
                "the log of --prefix %r is empty, but this Redis has events under %s",
                keys.prefix,
                ", ".join(others[:5]),
            )
