"""A view's candidates and counts, in Redis."""

import logging
from collections.abc import Iterable
from typing import Any

from streamarm.formats.packing import Unreadable
from streamarm.formats.stored import pack_checkpoint, unpack_checkpoint
from streamarm.store.lease import Lease
from streamarm.stream.engine import Checkpoint

log = logging.getLogger(__name__)

_SAVE = "redis.call('SET', KEYS[1], ARGV[2]); redis.call('HSET', view, 'checkpoint_position', ARGV[1])"


def save(lease: Lease, checkpoint: Checkpoint | None, position: int) -> None:
    lease.run(
        _SAVE, [lease.keys.checkpoint(lease.view)], [position, pack_checkpoint(checkpoint) if checkpoint else b""]
    )


def load(lease: Lease) -> Checkpoint | None:
    stored: Any = lease.client.get(lease.keys.checkpoint(lease.view))
    try:
        return unpack_checkpoint(stored) if stored else None
    except Unreadable as error:
        log.warning("view %s: %s; rebuilding the candidates from the log", lease.view, error)
        return None


def oldest(lease: Lease, views: Iterable[str]) -> int:
    """The earliest position that any of the views may resume from."""
    return min(int(lease.client.hget(lease.keys.view(view), "checkpoint_position") or 0) for view in views)
