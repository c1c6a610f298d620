"""Apply a mapping. Only the mapped fields go on, so nothing else of a message is logged or dead-lettered."""

from collections.abc import Iterable, Sequence
from itertools import chain, compress, count, repeat
from typing import Any

from msgspec.structs import replace

from streamarm.errors import InputError
from streamarm.events import decoding, limits
from streamarm.events.decoding import BOM, UNREADABLE, Batch, Rejection, codec_of, explain
from streamarm.events.event import EMPTY_ORDER, Event
from streamarm.events.feeds import values
from streamarm.events.feeds.mapping import FeedMapping
from streamarm.events.feeds.order_lines import OrderLines, lines_of
from streamarm.events.feeds.paths import Path, compiled, truths
from streamarm.settings import listed
from streamarm.times import DAY_US, SECOND_US, time_us, time_zone

# A clock may be this fast before its order is taken as meant for later.
SCHEDULED_AFTER_US = 300 * SECOND_US
MAX_SCHEDULED_US = 366 * DAY_US
_LEAST_TIME_US = 10**9 * SECOND_US
# Each path passes over this many orders while they are still in the processor's cache.
ORDERS_AT_ONCE = 128
_PATHS = (
    *("each", "keep", "line", "ts", "void", "undo", "currency", "signed_with"),
    *("lines", "keep_line", "item", "qty", "amount", "price", "discount", "decimals", "modifiers"),
)
_NO_LINE = "the row has nothing at `{}`; map `line` to a column that tells an order's rows apart"
_BLANK_DELETE = "the delete does not say what order its row was in; on PostgreSQL, set REPLICA IDENTITY FULL"


class Feed:
    def __init__(self, name: str, mapping: FeedMapping) -> None:
        self.name, self.mapping = name, mapping
        try:
            if (mapping.schedule or mapping.void or mapping.line) and not mapping.id:
                raise InputError("schedule, void and line need an id")
            self._zone = time_zone(mapping.timezone) if mapping.timezone else None
            texts = {key: getattr(mapping, key) or ("@" if key in ("each", "lines", "item") else "") for key in _PATHS}
            self._paths = {key: compiled(text) for key, text in texts.items() if text}
            self._ids, self._versions = (
                list(map(compiled, filter(None, listed(each or ())))) for each in (mapping.id, mapping.version)
            )
            self._refusals = [(compiled(condition), message) for condition, message in mapping.reject.items()]
            attrs = mapping.attrs
            self._attrs = compiled(attrs) if isinstance(attrs, str) else {key: compiled(x) for key, x in attrs.items()}
        except InputError as error:
            raise InputError(f"feed {name}: {error}") from error

    def decode(
        self, records: Sequence[bytes], arrival_us: int, *, is_one_body: bool = False, sent_at: str | None = None
    ) -> Batch:
        """Each record is a message or an array of them, in JSON or msgpack. Rejections are numbered by event.

        `sent_at` is the value of the mapping's `tie_header`.
        """
        excesses, messages = limits.excesses(records, limits.MAX_EVENTS_PER_BODY), list[Any]()
        for number, record in enumerate(records):
            decoded = _Unreadable(excesses[number]) if number in excesses else _decoded(record)
            messages += decoded if type(decoded) is list else [decoded]
            if is_one_body:
                limits.check_count(len(messages))
        documents = list(chain.from_iterable(map(_as_list, self._paths["each"](messages), messages, strict=False)))
        if is_one_body:
            limits.check_count(len(documents))
        [sent] = values.versions([sent_at], self._zone)
        return self._batch(documents, arrival_us, sent if type(sent) is int else None)

    def signed_part(self, body: bytes) -> bytes:
        """The body, and after it the value at `signed_with`."""
        if "signed_with" not in self._paths or limits.excesses([body], limits.MAX_EVENTS_PER_BODY):
            return body
        [after] = self._column("signed_with", [_decoded(body)])
        return body + after.encode() if type(after) is str else body

    def _batch(self, documents: list[Any], arrival_us: int, sent_us: int | None) -> Batch:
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
            taken = list(compress(orders, is_taken))
            events = self._events(taken, list(compress(voids, is_taken)), sent_us)
            for number, event, undoing in zip(
                compress(count(first), is_taken), events, self._undoing(taken), strict=False
            ):
                if isinstance(event, str):
                    refused.append(Rejection(number, event, b""))
                    continue
                if isinstance(undoing, Event) and (undoing.id, undoing.line) != (event.id, event.line):
                    numbers.append(number)
                    mapped.append(undoing)
                numbers.append(number)
                mapped.append(event)

        batch = decoding.from_events(mapped, arrival_us + (MAX_SCHEDULED_US if self.mapping.schedule else 0))
        invalid = (rejection._replace(number=numbers[rejection.number]) for rejection in batch.rejections)
        batch.rejections = sorted([*invalid, *refused])
        batch.skipped = len(documents) - len(set(numbers)) - len(refused)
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

    def _events(self, documents: list[Any], voids: list[bool], sent_us: int | None = None) -> list[Event | str]:
        """Not yet validated; or why there is none. A mapped id must be there, or a redelivery would count twice."""
        parts = [values.scalars(path(documents)) for path in self._ids]
        ids = (
            parts[0]
            if len(parts) == 1
            else list(map(values.composite, *parts, strict=False))
            if parts
            else repeat(None)
        )
        if parts and (None in ids or "" in ids):
            ids = [values.MISSING if value in (None, "") else value for value in ids]
        parts = [values.versions(path(documents), self._zone) for path in self._versions]
        versions = parts[0] if len(parts) == 1 else map(values.summed, *parts, strict=False) if parts else repeat(None)
        lines, currencies = (values.scalars(self._column(name, documents)) for name in ("line", "currency"))
        times = values.times(self._column("ts", documents), self._zone)
        bare = map(Event, repeat(None), ids, lines, versions, voids, times, self._attributes(documents), currencies)
        return list(map(self._completed, bare, lines_of(documents, self._paths), repeat(sent_us)))

    def _completed(self, event: Event, lines: OrderLines, sent_us: int | None) -> Event | str:
        mapping = self.mapping
        if mapping.undo and mapping.line and event.line is None:
            return _NO_LINE.format(mapping.line)
        if event.void:
            event.ts = None
            if not (mapping.undo and type(event.version) is int):
                return event
            if not (event.id or lines.has_a_purchase):
                return _BLANK_DELETE
            # A void would stand for good, and a deleted row may be inserted again.
            return replace(event, items=(), void=None, version=event.version + 1)
        event.items, event.void = lines.items, None  # type: ignore[assignment]
        if lines.items is not None and not lines.has_a_purchase:
            if lines.has_no_item:
                return f"no line has an item at `{mapping.item}`"
            if event.line is None and event.attrs is not values.MISSING:
                event.attrs = (event.attrs or {}) | {EMPTY_ORDER: True}
        if mapping.tie_header and type(event.version) is int and event.version > _LEAST_TIME_US:
            # Without a header: an edit adds lines or zeroes them, and never takes one out.
            edits = len(lines.items or ()) + lines.dropped
            event.version += min(edits if sent_us is None else max(sent_us - event.version, 0) // 1000, SECOND_US - 1)
        return event

    def _undoing(self, documents: list[Any]) -> Iterable[Event | str | None]:
        """For each changed row, the event that would delete it as it was."""
        deletes = self._column("undo", documents)
        if not any(deletes):
            return repeat(None)
        found = list(filter(None, deletes))
        events = iter(self._events(found, [True] * len(found)))
        return [next(events) if each else None for each in deletes]

    def _attributes(self, documents: list[Any]) -> Iterable[Any]:
        if not isinstance(self._attrs, dict):
            return map(values.flat, self._attrs(documents))
        columns = [values.scalars(path(documents)) for path in self._attrs.values()]
        return map(dict, map(zip, repeat(self._attrs), zip(*columns, strict=True))) if columns else repeat(None)

    def _column(self, name: str, documents: list[Any]) -> list[Any]:
        path: Path | None = self._paths.get(name)
        return path(documents) if path else [None] * len(documents)


class _Unreadable(str):
    __slots__ = ()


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
