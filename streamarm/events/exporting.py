"""A block's events again, as they could be sent."""

from itertools import accumulate, pairwise, repeat
from typing import Any

import numpy as np

from streamarm.events.block import Block
from streamarm.events.event import Event, Line
from streamarm.money import NO_AMOUNT, amounts_of, with_nulls
from streamarm.times import NO_TIME


def events_of(block: Block) -> list[Event]:
    items = np.array(block.names, object)[block.items]
    is_bare = block.quantities == 1
    is_bare &= True if block.amounts is None else block.amounts == NO_AMOUNT
    is_bare &= True if block.modifiers is None else ~block.modifiers.astype(np.bool_)
    others = np.flatnonzero(~is_bare)
    quantities = [None if quantity == 1 else quantity for quantity in block.quantities[others].tolist()]
    amounts = repeat(None) if block.amounts is None else with_nulls(amounts_of(block.amounts[others]))
    modifiers = repeat(None) if block.modifiers is None else block.modifiers[others].tolist()
    items[others] = list(map(Line, items[others].tolist(), quantities, amounts, modifiers, strict=False))
    lines, spans = items.tolist(), pairwise(accumulate(block.sizes.tolist(), initial=0))
    baskets: list[Any] = [lines[start:end] for start, end in spans]
    # Events that came together mostly share their time.
    distinct, which = np.unique(block.times_us, return_inverse=True)
    written = np.datetime_as_string(distinct.view("M8[us]"), timezone="UTC").tolist()
    times = [
        None if us == NO_TIME else each.replace(".000000", "")
        for us, each in zip(distinct.tolist(), written, strict=True)
    ]
    versions, voids = ([each or None for each in column.tolist()] for column in (block.versions, block.voids))
    ids, line_names, attrs = (column or repeat(None) for column in (block.ids, block.lines, block.attrs))
    return list(
        map(
            Event,
            baskets,
            ids,
            line_names,
            versions,
            voids,
            np.array(times, object)[which].tolist(),
            attrs,
            strict=False,
        )
    )
