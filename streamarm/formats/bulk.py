"""Large msgpack bodies, whose items are numbered while they are still bytes. Only the distinct ones are decoded."""

from typing import Any

import msgspec
import numpy as np

from streamarm.formats import limits
from streamarm.formats.blocks import NotPlain, block_of_values, tokens_of
from streamarm.formats.events import UNREADABLE, Batch, Event, Item, from_msgpack, if_all_good, is_msgpack_array

LEAST_BYTES = 50_000

_NIL = msgspec.Raw(b"\xc0")
_Unopened = msgspec.defstruct("_Unopened", [("items", msgspec.Raw, None)], bases=(Event,))
_decode_events = msgspec.msgpack.Decoder(list[_Unopened]).decode  # type: ignore[valid-type]
_decode_items = msgspec.msgpack.Decoder(list[Item]).decode


def from_any_msgpack(body: bytes, arrival_us: int) -> Batch:
    return (len(body) >= LEAST_BYTES and from_bulk(body, arrival_us)) or from_msgpack(body, arrival_us)


def from_bulk(body: bytes, arrival_us: int) -> Batch | None:
    """None unless the body is an array of good events."""
    if not is_msgpack_array(body) or limits.elements_if_excessive(body) is not None:
        return None
    if not (batch := if_all_good(lambda: _decode_events(body), arrival_us)):
        return None
    baskets: list[Any] = [event.items for event in batch.events]
    try:
        distinct, codes, sizes = tokens_of(baskets)
        values = _decode_items(distinct)
    except (NotPlain, *UNREADABLE):
        return None
    if any(baskets[at] == _NIL and not batch.events[at].void for at in np.flatnonzero(sizes == 0).tolist()):
        return None
    # A producer may write one string in several ways.
    batch.baskets = block_of_values(values, codes, sizes, may_repeat=len(set(values)) < len(values))
    return batch
