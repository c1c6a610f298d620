"""Apply a mapping. Only the mapped fields go on, so nothing else of a message is logged or dead-lettered."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from itertools import accumulate, chain, compress, count, pairwise, repeat
from typing import Any

from streamarm.errors import InputError
from streamarm.events import decoding, limits
from streamarm.events.decoding import BOM, UNREADABLE, Batch, Rejection, codec_of, explain
from streamarm.events.event import Event, Line
from streamarm.events.feeds.mapping import FeedMapping
from streamarm.events.feeds.paths import Path, compiled, truths
from streamarm.times import DAY_US, SECOND_US, time_us, time_zone, unix_seconds

# A clock may be this fast before its order is taken as meant for later.
SCHEDULED_AFTER_US = 300 * SECOND_US
MAX_SCHEDULED_US = 366 * DAY_US
# Each path passes over this many orders while they are still in the processor's cache.
ORDERS_AT_ONCE = 128
_UNIX_TIME = re.compile(r"[0-9]{9,19}")
_SCALARS = {str, int, float, bool, type(None)}


class Feed:
    def __init__(self, name: str, mapping: FeedMapping) -> None:
        self.name, self.mapping = name, mapping
        try:
            if (mapping.schedule or mapping.void or mapping.line) and not mapping.id:
                raise InputError("schedule, void and line need an id")
            self._zone = time_zone(mapping.timezone) if mapping.timezone else None
            names = "each", "keep", "line", "version", "ts", "void", "lines", "keep_line", "item", "qty"
            texts = {key: getattr(mapping, key) or ("@" if key in ("each", "lines", "item") else "") for key in names}
            self._paths = {key: compiled(text) for key, text in texts.items() if text}
            self._ids = list(
                map(compiled, filter(None, [mapping.id]) if isinstance(mapping.id, str) else mapping.id or ())
            )
            self._refusals = [(compiled(condition), message) for condition, message in mapping.reject.items()]
            attrs = mapping.attrs
            self._attrs = compiled(attrs) if isinstance(attrs, str) else {key: compiled(x) for key, x in attrs.items()}
        except InputError as error:
            raise InputError(f"feed {name}: {error}") from error

    def decode(self, records: Sequence[bytes], arrival_us: int, *, is_one_body: bool = False) -> Batch:
        """Each record is a message or an array of them, in JSON or msgpack. Rejections are numbered by event."""
        excesses, messages = limits.excesses(records, limits.MAX_EVENTS_PER_BODY), list[Any]()
        for number, record in enumerate(records):
            decoded = _Unreadable(excesses[number]) if number in excesses else _decoded(record)
            messages += decoded if type(decoded) is list else [decoded]
            if is_one_body:
                limits.check_count(len(messages))
        documents = list(chain.from_iterable(map(_as_list, self._paths["each"](messages), messages)))
        if is_one_body:
            limits.check_count(len(documents))
        return self._batch(documents, arrival_us)

    def _batch(self, documents: list[Any], arrival_us: int) -> Batch:
        refused: list[Rejection] = []
        numbers: list[int] = []
        mapped: list[Event] = []
        for first in range(0, len(documents), ORDERS_AT_ONCE):
            orders = documents[first : first + ORDERS_AT_ONCE]
            causes, voids = self._causes(orders), truths(self._column("void", orders))
            keeps = truths(self._paths["keep"](orders)) if "keep" in self._paths else repeat(True)
            verdicts = zip(orders, causes, voids, keeps, strict=False)
            is_taken = [order is not None and not cause and (void or keep) for order, cause, void, keep in verdicts]
            refused += (Rejection(number, cause, b"") for number, cause in enumerate(causes, first) if cause)
            numbers += compress(count(first), is_taken)
            mapped += self._events(list(compress(orders, is_taken)), list(compress(voids, is_taken)))

        batch = decoding.from_events(mapped, arrival_us + (MAX_SCHEDULED_US if self.mapping.schedule else 0))
        invalid = (rejection._replace(number=numbers[rejection.number]) for rejection in batch.rejections)
        batch.rejections = sorted([*invalid, *refused])
        batch.skipped = len(documents) - len(batch.events) - len(batch.rejections)
        if self.mapping.schedule:
            is_later = [time_us(event.ts) > arrival_us + SCHEDULED_AFTER_US for event in batch.events]
            batch.scheduled = list(compress(batch.events, is_later))
            batch.events = [event for event, later in zip(batch.events, is_later, strict=True) if not later]
        return batch

    def _causes(self, orders: list[Any]) -> list[str | None]:
        """Why each is rejected, if it is."""
        causes = [None if type(order) is dict else _why_no_order(order) for order in orders]
        for condition, message in self._refusals:
            is_met = truths(condition(orders))
            causes = [cause or (message if met else None) for cause, met in zip(causes, is_met, strict=True)]
        return causes

    def _events(self, documents: list[Any], voids: list[bool]) -> list[Event]:
        """Not yet validated. An id that is mapped must be there, or a redelivery would count twice."""
        parts = [_scalars(path(documents)) for path in self._ids]
        ids = parts[0] if len(parts) == 1 else list(map(_composite, *parts)) if parts else repeat(None)
        if parts and (None in ids or "" in ids):
            ids = [_MISSING if value in (None, "") else value for value in ids]
        lines = _scalars(self._column("line", documents))
        versions, times = self._column("version", documents), self._column("ts", documents)
        versions = [round(time * SECOND_US) for time in _zoned_times(versions)] or versions
        versions = _each(self._version, versions, {int, type(None)})
        times = _zoned_times(times) or _each(self._time, times, {type(None)})
        times = [None if void else time for void, time in zip(voids, times, strict=True)]
        items, attrs = self._items(documents, voids), self._attributes(documents)
        return list(map(Event, items, ids, lines, versions, [void or None for void in voids], times, attrs))

    def _items(self, documents: list[Any], voids: list[bool]) -> list[Any]:
        found = self._paths["lines"](documents)
        baskets = [each if type(each) is list else [] if each is None else [each] for each in found]
        lines = list(chain.from_iterable(baskets))
        items = _scalars(self._paths["item"](lines))
        if "keep_line" in self._paths and not all(kept := self._paths["keep_line"](lines)):
            items = [item if is_kept else None for item, is_kept in zip(items, truths(kept), strict=True)]
        if "qty" in self._paths:
            quantities = zip(items, self._paths["qty"](lines), strict=True)
            items = [item if qty in _ONE else Line(item, _quantity(qty)) for item, qty in quantities]
        spans = pairwise(accumulate(map(len, baskets), initial=0))
        return [
            None if void or each is None else items[start:end]
            for (start, end), each, void in zip(spans, found, voids, strict=True)
        ]

    def _attributes(self, documents: list[Any]) -> Iterable[Any]:
        if not isinstance(self._attrs, dict):
            return map(_flat, self._attrs(documents))
        columns = [_scalars(path(documents)) for path in self._attrs.values()]
        return map(dict, map(zip, repeat(self._attrs), zip(*columns, strict=True))) if columns else repeat(None)

    def _column(self, name: str, documents: list[Any]) -> list[Any]:
        path: Path | None = self._paths.get(name)
        return path(documents) if path else [None] * len(documents)

    def _time(self, value: Any) -> Any:
        """Unix seconds. A value that is no time becomes one that validation names as such."""
        value = int(value) if type(value) is str and _UNIX_TIME.fullmatch(value) else value
        if type(value) in (int, float) and 0 <= value < 1e20:
            return unix_seconds(value, "ns")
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
_ONE = (1, "1", None)


def _decoded(record: bytes) -> Any:
    try:
        return codec_of(record).anything(record.removeprefix(BOM))
    except (*UNREADABLE, TypeError) as error:
        return _Unreadable(f"the message cannot be read ({len(record):,} bytes): {explain(error)}")


def _as_list(found: Any, message: Any) -> list[Any]:
    if type(message) is _Unreadable or found is None:
        return [message]
    return found if type(found) is list else [found]


def _why_no_order(document: Any) -> str | None:
    """A null is a tombstone, which is skipped."""
    if type(document) is _Unreadable:
        return str(document)
    return None if document is None else "a message must be an object"


def _zoned_times(values: list[Any]) -> list[float]:
    """Unix seconds if all are ISO 8601 with a zone, as they nearly always are; otherwise nothing."""
    try:
        times = list(map(datetime.fromisoformat, values))
        return list(map(datetime.timestamp, times)) if all(time.tzinfo for time in times) else []
    except (TypeError, ValueError, OverflowError):
        return []


def _flat(attrs: Any) -> Any:
    if type(attrs) is dict and set(map(type, attrs)) <= {str}:
        return dict(zip(attrs, _scalars(list(attrs.values())), strict=True))
    return None if attrs is None else _MISSING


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
