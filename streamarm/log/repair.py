"""Go on without the damaged pieces of a log."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from streamarm.errors import StreamarmError
from streamarm.log.ledger import LogStart, Mark
from streamarm.log.redis_log import RedisLog
from streamarm.log.schema import pack_start, unpack_block
from streamarm.store.packing import Unreadable


def repair(event_log: RedisLog) -> Iterator[str]:
    """Damaged events are erased. Yield what was lost."""
    client, keys = event_log.client, event_log.keys
    damaged = [
        (start, stop) for start, stop in event_log.extents(0) if not _is_readable(client.hget(keys.blocks, str(start)))
    ]
    has_start = _has_start(event_log)
    if not damaged and has_start:
        return
    if not has_start:
        position = int(client.hget(keys.log, "start") or 0)
        client.hset(keys.log, "log_start", pack_start(LogStart(Mark(position, places=position))))
        yield "the record of the log's start was damaged, so a late repeat of a trimmed basket may count again"
    event_log.erase(np.concatenate([np.arange(*extent) for extent in damaged] or [np.arange(0)]))
    yield from (f"events {start + 1:,} to {stop:,} were damaged, and are gone" for start, stop in damaged)


def _is_readable(data: Any) -> bool:
    try:
        unpack_block(data or b"")
    except Unreadable:
        return False
    return True


def _has_start(event_log: RedisLog) -> bool:
    try:
        event_log.start()
    except StreamarmError:
        return False
    return True
