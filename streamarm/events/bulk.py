"""Large deliveries, whose items are numbered while they are still bytes. Only the distinct ones are decoded.

Each decoder here gives what its namesake in `events` does, and leaves to it whatever is small, bad or unusual.
"""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import msgspec
import numpy as np

from streamarm.arrays import Int32s
from streamarm.events import decoding
from streamarm.events.building import NotPlain, block_of_values, tokens_of
from streamarm.events.decoding import UNREADABLE, Batch, if_all_good
from streamarm.events.event import Event, Item
from streamarm.events.json_tokens import tokens_of_json

LEAST_BYTES, LEAST_RECORDS = 50_000, 500

_NULLS = msgspec.Raw(b"\xc0"), msgspec.Raw(b"null")
_ITEM_OBJECT = re.compile(rb'"items"\s*:\s*\[\s*\{')
_Unopened: Any = msgspec.defstruct("_Unopened", [("items", msgspec.Raw, None)], bases=(Event,))
_Numbered = tuple[list[Item], Int32s, Int32s]


def _numbered(delivery: bytes | Sequence[bytes], is_json: bool, arrival_us: int) -> Batch | None:
    if len(delivery) < (LEAST_BYTES if isinstance(delivery, bytes) else LEAST_RECORDS):
        return None
    if is_json and _ITEM_OBJECT.search(delivery if isinstance(delivery, bytes) else delivery[0], 0, 4096):
        return None
    if not (batch := if_all_good(lambda: _unopened(delivery, is_json), arrival_us)):
        return None
    baskets: list[Any] = [event.items for event in batch.events]
    try:
        values, codes, sizes = _of_json(baskets) if is_json else _of_msgpack(baskets)
    except (NotPlain, *UNREADABLE):
        return None
    if any(baskets[at] in _NULLS and not batch.events[at].void for at in np.flatnonzero(sizes == 0).tolist()):
        return None
    # A producer may write one string in several ways.
    batch.baskets = block_of_values(values, codes, sizes, may_repeat=len(set(values)) < len(values))
    return batch


from_json = partial(decoding.from_json, quickly=_numbered)
from_ndjson = partial(decoding.from_ndjson, quickly=_numbered)
from_msgpack = partial(decoding.from_msgpack, quickly=_numbered)
from_records = partial(decoding.from_records, quickly=_numbered)


def _unopened(delivery: bytes | Sequence[bytes], is_json: bool) -> list[Event]:
    decoder: Any = msgspec.json.Decoder if is_json else msgspec.msgpack.Decoder
    if isinstance(delivery, bytes):
        return list(decoder(list[_Unopened]).decode(delivery))
    return list(map(decoder(_Unopened).decode, delivery))


def _of_msgpack(baskets: list[Any]) -> _Numbered:
    distinct, codes, sizes = tokens_of(baskets)
    return msgspec.msgpack.decode(distinct, type=list[Item]), codes, sizes


def _of_json(baskets: list[Any]) -> _Numbered:
    distinct, codes, sizes = tokens_of_json(baskets)
    return msgspec.json.decode(distinct, type=list[Item]), codes, sizes
