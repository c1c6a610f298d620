"""Turn events, or plain baskets, into a block."""

import math
import numbers
from collections.abc import Collection, Sequence
from itertools import chain
from typing import Any

import msgspec
import numpy as np

from streamarm.errors import InputError
from streamarm.formats.events import Event, Line, time_us, timestamp
from streamarm.mining.kernel import Int64s
from streamarm.stream.block import NO_TIME, Block, number_distinct


def block_of_events(events: Sequence[Event], arrivals_us: Int64s) -> Block:
    columns: dict[str, Any] = {"arrivals_us": arrivals_us}
    ids = [event.id for event in events]
    if ids.count(None) < len(ids):
        columns["ids"] = [str(value) if type(value) is int else value or None for value in ids]
    if any(attrs := [event.attrs for event in events]):
        columns["attrs"] = attrs
    if any(versions := [event.version or 0 for event in events]):
        columns["versions"] = np.array(versions, np.int64)
    if any(voids := [event.void for event in events]):
        columns["voids"] = np.array(voids, np.bool_)
    times = [event.ts for event in events]
    if times.count(None) < len(times):
        columns["times_us"] = np.fromiter(map(time_us, times), np.int64, len(times))
    return block_of_baskets([event.items or () for event in events], **columns)


def block_of_baskets(baskets: Sequence[Collection[Any]], **columns: Any) -> Block:
    """Each distinct value is cleaned once, however many lines have it."""
    sizes = np.fromiter(map(len, baskets), np.int32, len(baskets))
    values, codes = number_distinct(chain.from_iterable(baskets), int(sizes.sum()))
    kinds = set(map(type, values))
    if kinds <= {str} and all(map(str.strip, values)):
        return Block.of(values, codes, sizes, **columns)
    if kinds == {int}:
        return Block.of(list(map(str, values)), codes, sizes, **columns)

    cleaned = list(map(_name, values))
    is_item = np.array([name is not None for name in cleaned])
    names, renumbered = number_distinct(filter(None, cleaned), int(is_item.sum()))
    kept = is_item[codes]
    codes = codes[kept]
    if Line in kinds:
        quantities = [value.qty if type(value) is Line and value.qty is not None else 1.0 for value in values]
        columns["quantities"] = np.array(quantities)[codes]
    kept_before = np.append(0, kept.cumsum())[np.append(0, sizes.cumsum())]
    return Block.of(names, renumbered[(is_item.cumsum() - 1)[codes]], np.diff(kept_before).astype(np.int32), **columns)


def event_json(block: Block, event: int) -> bytes:
    """An event as the log has it."""
    starts, sizes, items = block.baskets
    names = [block.names[item] for item in items[starts[event] : starts[event] + sizes[event]].tolist()]
    fields: dict[str, Any] = {
        "id": block.ids and block.ids[event],
        "version": int(block.versions[event]),
        "items": names,
    }
    if block.times_us[event] != NO_TIME:
        fields["ts"] = timestamp(int(block.times_us[event]))
    if block.attrs and block.attrs[event]:
        fields["attrs"] = block.attrs[event]
    return msgspec.json.encode(fields)


def _name(value: Any) -> str | None:
    """An item's name, or None for a blank, a null or a line that is no purchase."""
    if isinstance(value, str):
        return str(value) if value.strip() else None
    if isinstance(value, Line):
        return _name(value.id) if value.qty is None or value.qty > 0 else None
    if value is None or type(value).__name__ == "NAType":
        return None
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        # Data frames pad with NaN, and turn whole-number codes into floats.
        if value != value:
            return None
        if value % 1 == 0:
            return str(math.floor(value))
    raise InputError(f"an item must be a string or a whole number, not {value!r}")
