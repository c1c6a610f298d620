"""A file's baskets as JSON events, one at a time, for sending."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, count
from typing import NamedTuple

import msgspec

from streamarm.files.contents import Cells, Contents, Messages
from streamarm.files.reading import Reading
from streamarm.files.values import text_of
from streamarm.times import now_us
lazy from streamarm.events.exporting import events_of
lazy from streamarm.files.sources import blocks

EVENTS_AT_ONCE = 50_000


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
        pieces = (
            block.cut(at, at + EVENTS_AT_ONCE)
            for block in blocks(contents, reading)
            for at in range(0, len(block), EVENTS_AT_ONCE)
        )
        yield from map(Record, count(1), map(msgspec.json.encode, chain.from_iterable(map(events_of, pieces))))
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
