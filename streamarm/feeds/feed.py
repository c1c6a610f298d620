"""Apply a mapping. Only the mapped fields go on, so nothing else of a message is logged or dead-lettered."""

import math
from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import accumulate, chain, compress, pairwise, repeat
from typing import Any

import msgspec

from streamarm.errors import InputError
from streamarm.feeds.mapping import FeedMapping
from streamarm.feeds.paths import Path, compiled, truths
from streamarm.formats import events
from streamarm.formats.events import MSGPACK_CONTAINERS, UNREADABLE, Batch, Event, Line, Rejection, explain, time_us
from streamarm.formats.limits import MAX_EVENTS_PER_BODY, check_document
from streamarm.stream.shape import time_zone
from streamarm.stream.span import DAY_US, SECOND_US

# A clock may be this fast before its order is taken as meant for later.
SCHEDULED_AFTER_US = 300 * SECOND_US
MAX_SCHEDULED_US = 366 * DAY_US
_SCALARS = {str, int, float, bool, type(None)}


class Feed:
    def __init__(self, name: str, mapping: FeedMapping) -> None:
        self.name, self.mapping = name, mapping
        self._zone = time_zone(mapping.timezone) if mapping.timezone else None
        try:
            names = "each", "keep", "line", "version", "ts", "void", "lines", "keep_line", "item", "qty"
            self._paths = {key: compiled(text) for key in names if (text := getattr(mapping, key))}
            self._ids = list(map(compiled, [mapping.id] if isinstance(mapping.id, str) else mapping.id or ()))
            self._refusals = [(compiled(condition), message) for condition, message in mapping.reject.items()]
            attrs = mapping.attrs
            self._attrs = compiled(attrs) if isinstance(attrs, str) else {key: compiled(x) for key, x in attrs.items()}
        except InputError as error:
            raise InputError(f"feed {name}: {error}") from error

    def decode(self, records: Sequence[bytes], arrival_us: int) -> Batch:
        """Each record is a message or an array of them, in JSON or msgpack. Rejections are numbered by event."""
        messages: list[Any] = []
        for record in records:
            try:
                check_document(record)
                is_msgpack = record[:1] and record[0] in MSGPACK_CONTAINERS
                message = (
                    msgspec.msgpack.decode(record)
                    if is_msgpack
                    else msgspec.json.decode(record.removeprefix(events.BOM))
                )
            except (*UNREADABLE, InputError, TypeError) as error:
                message = _Unreadable(f"the message cannot be read ({len(record):,} bytes): {explain(error)}")
            messages += message if type(message) is list else [message]
        documents = list(chain.from_iterable(map(_as_list, self._paths["each"](messages), messages)))
        if len(documents) > MAX_EVENTS_PER_BODY:
            return Batch(rejections=[Rejection(0, f"a delivery may hold {MAX_EVENTS_PER_BODY:,} events", b"")])
        return self._batch(documents, arrival_us)

    def _batch(self, documents: list[Any], arrival_us: int) -> Batch:
        causes = [
            None if type(each) is dict else str(each) if type(each) is _Unreadable else "a message must be an object"
            for each in documents
        ]
        for condition, message in self._refusals:
            causes = [
                cause or (message if met else None)
                for cause, met in zip(causes, truths(condition(documents)), strict=True)
            ]
        voids = truths(self._column("void", documents))
        keeps = truths(self._paths["keep"](documents)) if "keep" in self._paths else repeat(True)
        numbers = [
            n
            for n, (cause, void, keep) in enumerate(zip(causes, voids, keeps, strict=False))
            if not cause and (void or keep)
        ]
        mapped = self._events([documents[number] for number in numbers], [voids[number] for number in numbers])

        horizon_us = arrival_us + (MAX_SCHEDULED_US if self.mapping.schedule else 0)
        batch = events.from_json(msgspec.json.encode(mapped), horizon_us)
        batch.rejections = [rejection._replace(number=numbers[rejection.number]) for rejection in batch.rejections]
        batch.rejections = sorted(
            [*batch.rejections, *(Rejection(n, cause, b"") for n, cause in enumerate(causes) if cause)]
        )
        batch.skipped = len(documents) - len(batch.events) - len(batch.rejections)
        if self.mapping.schedule:
            is_later = [
                not event.void and time_us(event.ts) > arrival_us + SCHEDULED_AFTER_US for event in batch.events
            ]
            batch.scheduled = list(compress(batch.events, is_later))
            batch.events = [event for event, later in zip(batch.events, is_later, strict=True) if not later]
        return batch

    def _events(self, documents: list[Any], voids: list[bool]) -> list[Event]:
        """Not yet validated. An id that is mapped must be there, or a redelivery would count twice."""
        parts = [_scalars(path(documents)) for path in self._ids]
        ids = parts[0] if len(parts) == 1 else list(map(_composite, *parts)) if parts else repeat(None)
        if parts and (None in ids or "" in ids):
            ids = [_MISSING if value in (None, "") else value for value in ids]
        lines = _scalars(self._column("line", documents))
        versions = _each(self._version, self._column("version", documents), {int, type(None)})
        times = [
            None if void else time
            for void, time in zip(voids, _each(self._time, self._column("ts", documents), {type(None)}), strict=True)
        ]
        return list(
            map(
                Event,
                self._items(documents, voids),
                ids,
                lines,
                versions,
                [void or None for void in voids],
                times,
                self._attributes(documents),
            )
        )

    def _items(self, documents: list[Any], voids: list[bool]) -> list[Any]:
        found = self._paths["lines"](documents)
        baskets = [each if type(each) is list else [] if each is None else [each] for each in found]
        lines = list(chain.from_iterable(baskets))
        items = _scalars(self._paths["item"](lines))
        if "keep_line" in self._paths:
            items = [
                item if kept else None
                for item, kept in zip(items, truths(self._paths["keep_line"](lines)), strict=True)
            ]
        if "qty" in self._paths:
            quantities = self._paths["qty"](lines)
            items = [
                item if qty in _ONE else Line(item, _quantity(qty)) for item, qty in zip(items, quantities, strict=True)
            ]
        spans = pairwise(accumulate(map(len, baskets), initial=0))
        return [
            None if void or each is None else items[start:end]
            for (start, end), each, void in zip(spans, found, voids, strict=True)
        ]

    def _attributes(self, documents: list[Any]) -> list[Any]:
        if not isinstance(self._attrs, dict):
            return self._attrs(documents)
        columns = [_scalars(path(documents)) for path in self._attrs.values()]
        return [dict(zip(self._attrs, row, strict=True)) for row in zip(*columns, strict=True)] or [None] * len(
            documents
        )

    def _column(self, name: str, documents: list[Any]) -> list[Any]:
        path: Path | None = self._paths.get(name)
        return path(documents) if path else [None] * len(documents)

    def _time(self, value: Any) -> Any:
        """Unix seconds. A value that is no time becomes one that validation names as such."""
        if type(value) in (int, float) and 0 <= value < 1e20:
            return value / 1000 ** sum(value >= least for least in (1e11, 1e14, 1e17))
        try:
            time = value if isinstance(value, datetime) else datetime.fromisoformat(value)
            time = time if time.tzinfo or not self._zone else time.replace(tzinfo=self._zone)
            return time.timestamp() if time.tzinfo else time.isoformat()
        except (TypeError, ValueError, OverflowError):
            return None if value is None else "not a time"

    def _version(self, value: Any) -> Any:
        if value is None or type(value) is int:
            return value
        if type(value) is str and value.isascii() and value.isdecimal() and len(value) < 19:
            return int(value)
        return round(seconds * SECOND_US) if type(seconds := self._time(value)) is float else "not a version"


class _Unreadable(str):
    __slots__ = ()


_MISSING: Any = []
_ONE = (1, None, "1")


def _as_list(found: Any, message: Any) -> list[Any]:
    return found if type(found) is list else [message if found is None else found]


def _each(convert: Callable[[Any], Any], values: list[Any], ready: set[type]) -> list[Any]:
    return values if set(map(type, values)) <= ready else list(map(convert, values))


def _scalars(values: list[Any]) -> list[Any]:
    """An object where a value should be is rejected as an empty list, so that its content goes no further."""
    return _each(lambda value: value if type(value) in _SCALARS else _MISSING, values, _SCALARS)


def _composite(*parts: Any) -> str | None:
    if any(part in (None, "", _MISSING) for part in parts):
        return None
    return "/".join(str(part).replace("\\", "\\\\").replace("/", "\\/") for part in parts)


def _quantity(value: Any) -> Any:
    try:
        return number if math.isfinite(number := float(value)) else "not a number"
    except (TypeError, ValueError, OverflowError):
        return "not a number"
