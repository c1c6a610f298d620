"""Large deliveries, whose items are numbered while they are still bytes. Only the distinct ones are decoded.

Each function here gives what its namesake in `events` does, and leaves to it whatever is small, bad or unusual.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import numpy as np

from streamarm.arrays import Int32s
from streamarm.formats import events, limits
from streamarm.formats.blocks import NotPlain, block_of_values, tokens_of
from streamarm.formats.events import UNREADABLE, Batch, Event, Item, if_all_good, is_msgpack_array
from streamarm.formats.json_tokens import tokens_of_json

LEAST_BYTES, LEAST_RECORDS = 50_000, 500

_NULLS = msgspec.Raw(b"\xc0"), msgspec.Raw(b"null")
_ITEM_OBJECT = re.compile(rb'"items"\s*:\s*\[\s*\{')
_Unopened: Any = msgspec.defstruct("_Unopened", [("items", msgspec.Raw, None)], bases=(Event,))
_Numbered = tuple[list[Item], Int32s, Int32s]


def from_msgpack(body: bytes, arrival_us: int) -> Batch:
    batch = None
    if len(body) >= LEAST_BYTES and is_msgpack_array(body) and limits.elements_if_excessive(body) is None:
        batch = _batch(lambda: msgspec.msgpack.decode(body, type=list[_Unopened]), _of_msgpack, arrival_us)
    return batch or events.from_msgpack(body, arrival_us)


def from_json(body: bytes, arrival_us: int) -> Batch:
    batch = None
    if len(body) >= LEAST_BYTES and _is_plain_json(body, b"[") and limits.elements_if_excessive(body) is None:
        batch = _batch(lambda: msgspec.json.decode(body, type=list[_Unopened]), _of_json, arrival_us)
    return batch or events.from_json(body, arrival_us)


def from_ndjson(body: bytes, arrival_us: int) -> Batch:
    lines = events.lines_of(body)
    is_json = lines and _is_plain_json(lines[0], b"{")
    return (_of_records(lines, arrival_us) if is_json else None) or events.from_ndjson(body, arrival_us)


def from_records(records: Sequence[bytes], arrival_us: int) -> Batch:
    return _of_records(records, arrival_us) or events.from_records(records, arrival_us)


def _of_records(records: Sequence[bytes], arrival_us: int) -> Batch | None:
    if len(records) < LEAST_RECORDS or _ITEM_OBJECT.search(records[0]) or limits.excesses(records):
        return None
    is_json = records[0].startswith(b"{")
    decode = (msgspec.json.Decoder if is_json else msgspec.msgpack.Decoder)(_Unopened).decode
    return _batch(lambda: list(map(decode, records)), _of_json if is_json else _of_msgpack, arrival_us)


def _is_plain_json(body: bytes, opening: bytes) -> bool:
    return body.startswith(opening) and not _ITEM_OBJECT.search(body, 0, 4096)


def _batch(
    decode: Callable[[], list[Event]], number: Callable[[list[Any]], _Numbered], arrival_us: int
) -> Batch | None:
    if not (batch := if_all_good(decode, arrival_us)):
        return None
    baskets: list[Any] = [event.items for event in batch.events]
    try:
        values, codes, sizes = number(baskets)
    except (NotPlain, *UNREADABLE):
        return None
    if any(baskets[at] in _NULLS and not batch.events[at].void for at in np.flatnonzero(sizes == 0).tolist()):
        return None
    # A producer may write one string in several ways.
    batch.baskets = block_of_values(values, codes, sizes, may_repeat=len(set(values)) < len(values))
    return batch


def _of_msgpack(baskets: list[Any]) -> _Numbered:
    distinct, codes, sizes = tokens_of(baskets)
    return msgspec.msgpack.decode(distinct, type=list[Item]), codes, sizes


def _of_json(baskets: list[Any]) -> _Numbered:
    distinct, codes, sizes = tokens_of_json(baskets)
    return msgspec.json.decode(distinct, type=list[Item]), codes, sizes
