"""The log as one file, and back. Whatever the views have published can be made from it again.

A backup is MAGIC and then frames, each a length of eight bytes and a stored value: the head, the blocks, an empty
frame, the dead letters, and another empty frame. It holds no dump of Redis's own, so it suits any server.
"""

from collections.abc import Iterator
from typing import IO, Any

import msgspec
import redis

from streamarm.errors import InputError
from streamarm.log import dead_letters
from streamarm.log.appending import new_log_id
from streamarm.log.redis_log import RedisLog
from streamarm.log.schema import pack_block, unpack_block
from streamarm.store.keys import Keys
from streamarm.store.packing import Unreadable, pack, unpack

MAGIC, END = b"streamarm backup\n", bytes(8)
LETTERS_AT_ONCE = 200
MAX_FRAME_BYTES = 1 << 30
_FIELDS = ("format", "start", "end", "log_start", "spans", "conflicts_to", "trimmed_early")

_REFUSE_UNLESS_EMPTY = """#!lua
local log, letters, scheduled = unpack(KEYS, #KEYS - 2)
if tonumber(redis.call('HGET', log, 'end') or 0) + redis.call('XLEN', letters) + redis.call('ZCARD', scheduled) > 0 then
  return 0
end
for i = 1, #KEYS - 3, 2 do
  if redis.call('EXISTS', KEYS[i]) == 1 then redis.call('RENAME', KEYS[i], KEYS[i + 1]) end
end
return 1
"""


class _Head(msgspec.Struct):
    log: dict[str, bytes]
    horizons: list[tuple[bytes, float]]
    scheduled: list[tuple[bytes, float]]
    offsets: dict[bytes, bytes]
    definitions: dict[bytes, bytes]
    filed: dict[bytes, bytes]


class _Letters(msgspec.Struct):
    entries: list[tuple[bytes, dict[bytes, bytes]]]


def backup_of(log: RedisLog) -> Iterator[bytes]:
    """The log as it stands at the start, with the Kafka offsets of that moment. Ingest goes on meanwhile."""
    keys = log.keys
    log.hold()
    moment: Any = log.client.pipeline()
    with moment:
        moment.hmget(keys.log, _FIELDS).zrange(keys.horizons, 0, -1, withscores=True)
        moment.zrange(keys.scheduled, 0, -1, withscores=True).hgetall(keys.offsets)
        values, *rest = moment.hgetall(keys.definitions).hgetall(keys.filed).execute()
    head = _Head({name: value for name, value in zip(_FIELDS, values, strict=True) if value}, *rest)
    yield MAGIC + _framed(pack(head))
    for block in log.blocks(int(head.log["start"]), int(head.log["end"])):
        log.hold()
        yield _framed(pack_block(block))
    yield END
    for entries in dead_letters.pages(log.client, keys, LETTERS_AT_ONCE):
        yield _framed(pack(_Letters(entries)))
    yield END


def restore(file: IO[bytes], client: redis.Redis, keys: Keys) -> int:
    """Return the number of events. They appear in one step, once the whole file has been read."""
    draft, finish = Keys(f"{keys.prefix}:restoring"), client.register_script(_REFUSE_UNLESS_EMPTY)
    names = "log", "blocks", "index", "horizons", "scheduled", "offsets", "dead_letters", "definitions", "filed"
    drafts, guarded = [getattr(draft, name) for name in names], [keys.log, keys.dead_letters, keys.scheduled]
    refusal = InputError("the store is not empty; restore into a new --data-dir, or under another --prefix")
    if not finish(guarded):
        raise refusal
    try:
        client.unlink(*drafts)
        total = _load(file, client, draft)
        if not finish([*(getattr(each, name) for name in names for each in (draft, keys)), *guarded]):
            raise refusal
    except Unreadable as error:
        raise InputError(f"the backup cannot be read: {error}") from error
    finally:
        client.unlink(*drafts)
    return total


def _load(file: IO[bytes], client: redis.Redis, keys: Keys) -> int:
    if file.read(len(MAGIC)) != MAGIC:
        raise Unreadable("it was not written by `streamarm backup`")
    head = unpack(_frame(file), _Head)
    writes: Any = client.pipeline()
    position = start = int(head.log["start"])
    while data := _frame(file):
        first, position = position, position + len(unpack_block(data))
        writes.hset(keys.blocks, str(first), data).zadd(keys.index, {str(first): position}).execute()
    if position != int(head.log["end"]):
        raise Unreadable("some of its events are missing")
    with writes:
        while data := _frame(file):
            for letter_id, letter in unpack(data, _Letters).entries:
                writes.xadd(keys.dead_letters, letter, letter_id)
            writes.execute()
        for key, scored in ((keys.horizons, head.horizons), (keys.scheduled, head.scheduled)):
            for member, score in scored:
                writes.zadd(key, {member: score})
        for key, mapping in (
            (keys.offsets, head.offsets),
            (keys.definitions, head.definitions),
            (keys.filed, head.filed),
        ):
            if mapping:
                writes.hset(key, mapping=mapping)
        writes.hset(keys.log, mapping={**head.log, "id": new_log_id()}).execute()
    return position - start


def _framed(data: bytes) -> bytes:
    return len(data).to_bytes(len(END)) + data


def _frame(file: IO[bytes]) -> bytes:
    size = int.from_bytes(length := file.read(len(END)))
    if len(length) < len(END) or size > MAX_FRAME_BYTES or len(data := file.read(size)) < size:
        raise Unreadable("it is cut short")
    return data
