"""The one reader: a path, a frame or Python values, as blocks."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from streamarm.errors import InputError
from streamarm.events.block import Block, joined, number_distinct
from streamarm.events.building import (
    NotPlain,
    block_of_baskets,
    block_of_events,
    block_of_values,
    json_of,
    without_blank_rows,
)
from streamarm.events.decoding import from_records
from streamarm.files.contents import (
    CARRIES_AMOUNTS,
    Cells,
    Contents,
    Lists,
    Messages,
    arrow_errors,
    contents_of,
    of_table,
)
from streamarm.files.frames import arrow_table, is_frame, with_index
from streamarm.files.matrices import block_of_matrix, is_matrix
from streamarm.files.reading import Reading
from streamarm.files.values import text_of
from streamarm.times import now_us
lazy from streamarm.files import tables

ROWS_AT_ONCE = 20_000


def read(source: Any, reading: Reading) -> Block:
    """All of it. A bad event is an error."""
    if isinstance(source, str | os.PathLike):
        with contents_of(Path(source), reading) as contents:
            return _whole(contents, reading)
    if is_frame(source := with_index(source, reading)):
        return _whole(of_table(arrow_table(source), reading), reading)
    reading.refuse_money(CARRIES_AMOUNTS)
    if is_matrix(source, reading):
        return block_of_matrix(source)
    if hasattr(getattr(source, "type", None), "value_field"):
        return _whole(Lists(source), reading)
    if isinstance(source, Mapping | bytes) or not isinstance(source, Iterable):
        raise InputError("pass a list of baskets or events, a data frame, or a path")
    to_list = getattr(source, "to_list", None)
    baskets = source if type(source) is list else to_list() if to_list else list(source)
    try:
        if not reading.feed:
            return block_of_baskets(baskets)
    except NotPlain:
        pass
    return _whole(Messages(enumerate(map(_message, range(len(baskets)), baskets, strict=False)), "basket"), reading)


def blocks(contents: Contents, reading: Reading, rows_at_once: int = ROWS_AT_ONCE) -> Iterator[Block]:
    if isinstance(contents, Cells):
        while rows := [row for _, row in islice(contents.rows, rows_at_once)]:
            yield _block_of_cells(rows)
    elif isinstance(contents, Messages):
        while records := list(islice(contents.records, rows_at_once)):
            yield _block_of_messages(records, reading, contents.place)
    else:
        with arrow_errors():
            if isinstance(contents, Lists):
                yield tables.block_of_lists(contents.lists)
            elif contents.layout.columns:
                yield from tables.blocks_of_tables(contents.chunks, contents.layout, reading)


def _whole(contents: Contents, reading: Reading) -> Block:
    return joined(list(blocks(contents, reading)) or [block_of_baskets([])])


def _block_of_cells(rows: list[Sequence[str]]) -> Block:
    block = block_of_baskets(rows)
    names, renumbered = number_distinct(map(text_of, block.names), len(block.names))
    return without_blank_rows(block_of_values(names, renumbered[block.items], block.sizes))


def _block_of_messages(records: list[tuple[int, bytes]], reading: Reading, place: str) -> Block:
    arrival_us = now_us()
    decode = reading.feed.decode if reading.feed else from_records
    batch = decode([record for _, record in records], arrival_us)
    if batch.rejections:
        number, error = next(
            (n, bad[0].error) for n, record in records if (bad := decode([record], arrival_us).rejections)
        )
        raise InputError(f"{place} {number}: {error}")
    reading.note_set_aside(batch.skipped, len(batch.scheduled))
    return block_of_events(batch.events, np.full(len(batch.events), arrival_us))


def _message(number: int, basket: Any) -> bytes:
    if isinstance(basket, str | bytes) or not isinstance(basket, Iterable):
        raise InputError(f"basket {number} must be a list of items or an event, not {basket!r}")
    if isinstance(basket, Mapping) and basket.get("ts") != basket.get("ts"):
        raise InputError(f"basket {number}: `ts` is not a time")
    try:
        return json_of(basket if isinstance(basket, Mapping) else {"items": basket})
    except (TypeError, msgspec.EncodeError) as error:
        raise InputError(f"basket {number}: {error}") from error
