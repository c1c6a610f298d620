"""A file's baskets as JSON events, one at a time, for sending."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from itertools import count
from typing import NamedTuple

import msgspec

from streamarm.events.event import Event, Line
from streamarm.files.contents import Cells, Contents, Messages
from streamarm.files.reading import Reading
from streamarm.files.values import text_of
from streamarm.times import NO_TIME, SECOND_US, now_us


class Record(NamedTuple):
    """A message that a mapping turns down has a `fault`."""

    place: int
    json: bytes
    fault: str | None = None


def place_in(contents: Contents) -> str:
    """What a record's `place` counts."""
    return contents.place if isinstance(contents, Messages) else "line" if isinstance(contents, Cells) else "basket"


def records(contents: Contents, reading: Reading) -> Iterator[Record]:
    if isinstance(contents, Cells):
        cleaned = lru_cache(1 << 16)(text_of)
        for line, row in contents.rows:
            if items := list(filter(None, map(cleaned, row))):
                yield Record(line, msgspec.json.encode({"items": items}))
    elif not isinstance(contents, Messages):
        yield from map(Record, count(1), map(msgspec.json.encode, _events(contents, reading)))
    elif reading.feed:
        yield from _mapped(contents, reading)
    else:
        yield from (Record(*record) for record in contents.records)


def _mapped(contents: Messages, reading: Reading) -> Iterator[Record]:
    for line, message in contents.records:
        batch = reading.feed.decode([message], now_us())
        yield from (Record(line, msgspec.json.encode(event)) for event in batch.events)
        yield from (Record(line, b"", rejection.error) for rejection in batch.rejections)
        reading.note_set_aside(batch.skipped, len(batch.scheduled))


def _events(contents: Contents, reading: Reading) -> Iterator[Event]:
    import numpy as np

    from streamarm.files.sources import blocks

    for block in blocks(contents, reading):
        items = np.array(block.names, object)[block.items]
        others = np.flatnonzero(block.quantities != 1)
        items[others] = list(map(Line, items[others].tolist(), block.quantities[others].tolist()))
        columns = block.sizes.tolist(), block.sizes.cumsum().tolist(), block.times_us.tolist()
        for at, (size, end, time_us) in enumerate(zip(*columns, strict=True)):
            yield Event(
                items[end - size : end].tolist(),
                id=block.ids[at] if block.ids else None,
                ts=None if time_us == NO_TIME else datetime.fromtimestamp(time_us / SECOND_US, UTC),
                attrs=block.attrs[at] if block.attrs else None,
            )
