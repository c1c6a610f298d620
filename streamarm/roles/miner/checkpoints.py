"""A view's checkpoint, in Redis."""

import logging
from typing import Any

from streamarm.models.schema import Checkpoint
from streamarm.publish.allowance import reserve
from streamarm.store.lease import Lease
from streamarm.store.packing import Unreadable, pack, unpack

log = logging.getLogger(__name__)

_SAVE = "redis.call('SET', KEYS[1], ARGV[2]); redis.call('HSET', leased, 'checkpoint_position', ARGV[1])"


def save(lease: Lease, view: str, checkpoint: Checkpoint) -> None:
    """One that Redis has no room for is left out: the log can give it again."""
    packed = pack(checkpoint)
    fits = reserve(lease, f"{view}:checkpoint", len(packed)) >= len(packed)
    if not fits:
        reserve(lease, f"{view}:checkpoint", 0)
    lease.run(_SAVE, [lease.keys.checkpoint(view)], [checkpoint.position, packed if fits else b""])


def load(lease: Lease, view: str) -> Checkpoint | None:
    stored: Any = lease.client.get(lease.keys.checkpoint(view))
    try:
        return unpack(stored, Checkpoint) if stored else None
    except Unreadable as error:
        log.warning("view %s: %s; rebuilding the candidates from the log", view, error)
        return None
