"""The event format, and what makes an event acceptable."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta

from streamarm.errors import InputError
from streamarm.formats import limits
from streamarm.formats.limits import MAX_ATTRS, MAX_EVENTS_PER_BODY, MAX_ITEMS_PER_BASKET, MAX_TEXT_LENGTH
from streamarm.stream.span import DAY_US, NO_TIME, SECOND_US

if TYPE_CHECKING:
    from streamarm.stream.block import Block

MAX_AHEAD_US = DAY_US
# As seconds this is the year 5138; as milliseconds, 1973.
_LEAST_MILLISECONDS = 1e11
_EPOCH = datetime.fromtimestamp(0, UTC)

Text = Annotated[str, Meta(max_length=MAX_TEXT_LENGTH)]
Int64 = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]


class Line(msgspec.Struct, frozen=True, gc=False):
    id: Text | Int64 | None
    qty: Annotated[float, Meta(le=1e15)] | None = None


Item = Text | Int64 | Line | None


class Event(msgspec.Struct, gc=False, omit_defaults=True):
    items: Annotated[tuple[Item, ...], Meta(max_length=MAX_ITEMS_PER_BASKET)] | None = None
    id: Text | int | None = None
    line: Annotated[str, Meta(min_length=1, max_length=MAX_TEXT_LENGTH)] | int | None = None
    version: Int64 | None = None
    void: bool | None = None
    ts: float | Annotated[datetime, Meta(tz=True)] | None = None
    attrs: Annotated[dict[Text, Text | Int64 | float | bool | None], Meta(max_length=MAX_ATTRS)] | None = None


class Rejection(NamedTuple):
    number: int
    error: str
    raw: bytes


@dataclass
class Batch:
    """One delivery: its accepted events, the rejected ones by their number, and what a feed's mapping set aside.

    With `baskets`, the events' items are there, and their own `items` are not decoded.
    """

    events: list[Event] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    scheduled: list[Event] = field(default_factory=list)
    skipped: int = 0
    baskets: "Block | None" = None

    def name_anonymous(self, idempotency_key: str) -> None:
        """Give events without an id one that a retry of the same delivery repeats."""
        rejected = {rejection.number for rejection in self.rejections}
        numbers = (number for number in count() if number not in rejected)
        for number, event in zip(numbers, (*self.events, *self.scheduled), strict=False):
            if event.id is None or event.id == "":
                event.id = f"\0{idempotency_key}\0{number}"


class _Codec:
    def __init__(self, decoder: Callable[[Any], Any], encode: Callable[[Any], bytes]) -> None:
        fields = [(name, msgspec.Raw, msgspec.UNSET) for name in Event.__struct_fields__]
        self.own_fields, self.encode = decoder(msgspec.defstruct("OwnFields", fields)).decode, encode
        self.event = decoder(Event).decode
        self.events = decoder(list[Event]).decode
        self.anything = decoder(Any).decode
        self.split = decoder(list[msgspec.Raw]).decode


_Decode = Callable[[Any], Event]
# Gets an array or records that are within the limits, whether they are JSON, and the arrival. It may decline.
Quickly = Callable[[bytes | Sequence[bytes], bool, int], Batch | None]
_JSON = _Codec(msgspec.json.Decoder, msgspec.json.encode)
_MSGPACK = _Codec(msgspec.msgpack.Decoder, msgspec.msgpack.encode)
_MSGPACK_ARRAYS = frozenset((*range(0x90, 0xA0), 0xDC, 0xDD))
_MSGPACK_CONTAINERS = _MSGPACK_ARRAYS | {*range(0x80, 0x90), 0xDE, 0xDF}
UNREADABLE = (msgspec.DecodeError, UnicodeError, RecursionError)
BOM = b"\xef\xbb\xbf"
_PLAINER = {
    "Expected `int | str | null`, got `array` - at `$.id`": "`id` is missing, or is no string or number",
    "Expected `datetime` with a timezone component - at `$.ts`": (
        "`ts` has no time zone; add Z or an offset, or give the feed a `timezone`"
    ),
}


def from_json(body: bytes, arrival_us: int, quickly: Quickly | None = None) -> Batch:
    """One event or an array of them."""
    body = body.removeprefix(BOM).lstrip()
    if body.startswith(b"["):
        return _from_array(_JSON, body, arrival_us, quickly)
    return _from_parts(_JSON, [body], arrival_us)


def from_ndjson(body: bytes, arrival_us: int, quickly: Quickly | None = None) -> Batch:
    return _from_parts(_JSON, lines_of(body), arrival_us, quickly)


def lines_of(body: bytes) -> list[bytes]:
    """Blank lines are not events."""
    lines = body.removeprefix(BOM).split(b"\n", 2 * MAX_EVENTS_PER_BODY)
    limits.check_count(len(lines) // 2 + (len(lines) > 2 * MAX_EVENTS_PER_BODY))
    limits.check_count(len(lines := list(filter(bytes.strip, lines))))
    limits.check_containers(lines)
    return lines


def from_msgpack(body: bytes, arrival_us: int, quickly: Quickly | None = None) -> Batch:
    """One event or an array of them."""
    if body and body[0] in _MSGPACK_ARRAYS:
        return _from_array(_MSGPACK, body, arrival_us, quickly)
    return _from_parts(_MSGPACK, [body], arrival_us)


def from_records(records: Sequence[bytes], arrival_us: int, quickly: Quickly | None = None) -> Batch:
    """One event a record, each in JSON or msgpack."""
    first = codec_of(records[0] if records else b"")
    return _from_parts(first, records, arrival_us, quickly, lambda record: codec_of(record).event(record))


def from_events(unchecked: list[Event], arrival_us: int) -> Batch:
    """Events that were built from another format's values. They are validated as if they had been sent."""
    encode = _JSON.encode
    batch = if_all_good(lambda: _JSON.events(encode(unchecked)), arrival_us)
    return batch or _one_by_one(list(map(encode, unchecked)), _JSON.event, arrival_us, {})


def time_us(ts: float | datetime | None) -> int:
    if ts is None:
        return NO_TIME
    if isinstance(ts, datetime):
        return round(ts.timestamp() * SECOND_US)
    return round(ts * (SECOND_US if ts < _LEAST_MILLISECONDS else 1000))


def timestamp(time_us: int) -> str:
    return (_EPOCH + timedelta(microseconds=max(time_us, 0))).isoformat().replace("+00:00", "Z")


def now_us() -> int:
    return time.time_ns() // 1000


def fault(event: Event, arrival_us: int) -> str | None:
    """Why a well-formed event is unacceptable, if it is."""
    if (event.void or event.line is not None) and (event.id is None or event.id == ""):
        return f"a {'void' if event.void else 'line'} needs the `id` of its basket"
    if event.items is None and not event.void:
        return "`items` is required, except in a void"
    if (ts := event.ts) is not None:
        seconds = ts.timestamp() if isinstance(ts, datetime) else ts if ts < _LEAST_MILLISECONDS else ts / 1000
        if not seconds >= 0:
            return "`ts` is not a time since 1970"
        if seconds * SECOND_US > arrival_us + MAX_AHEAD_US:
            return "`ts` is more than 24 hours in the future"
    return None


def _from_array(codec: _Codec, body: bytes, arrival_us: int, quickly: Quickly | None) -> Batch:
    if (parts := limits.elements_if_excessive(body)) is not None:
        return _from_parts(codec, parts, arrival_us)
    batch = quickly(body, codec is _JSON, arrival_us) if quickly else None
    if batch := batch or if_all_good(lambda: codec.events(body), arrival_us):
        return batch
    try:
        return _one_by_one(codec.split(body), codec.event, arrival_us, {})
    except UNREADABLE as error:
        raise InputError(f"the body cannot be split into events: {explain(error)}") from error


def if_all_good(decode: Callable[[], list[Event]], arrival_us: int) -> Batch | None:
    """None if some event is bad. Reading them one by one then finds it, and keeps the others."""
    try:
        events = decode()
    except UNREADABLE:
        return None
    doubtful = [e for e in events if e.items is None or e.ts is not None or e.void or e.line is not None]
    return None if any(fault(event, arrival_us) for event in doubtful) else Batch(events)


def _from_parts(
    codec: _Codec,
    parts: Sequence[bytes],
    arrival_us: int,
    quickly: Quickly | None = None,
    decode_odd: _Decode | None = None,
) -> Batch:
    batch = None
    if not (excesses := limits.excesses(parts)):
        batch = quickly(parts, codec is _JSON, arrival_us) if quickly else None
        batch = batch or if_all_good(lambda: list(map(codec.event, parts)), arrival_us)
    return batch or _one_by_one(parts, decode_odd or codec.event, arrival_us, excesses)


def _one_by_one(parts: Sequence[Any], decode: _Decode, arrival_us: int, excesses: Mapping[int, str]) -> Batch:
    batch = Batch()
    for number, part in enumerate(parts):
        if number in excesses:
            batch.rejections.append(Rejection(number, excesses[number], b""))
            continue
        try:
            event = decode(part)
            problem = fault(event, arrival_us)
        except UNREADABLE as error:
            problem = explain(error)
        if problem:
            batch.rejections.append(Rejection(number, problem, _own_fields(bytes(part))))
        else:
            batch.events.append(event)
    return batch


def _own_fields(record: bytes) -> bytes:
    """A message of another format, sent here by mistake, may hold a customer's details. Those are not kept."""
    try:
        codec = codec_of(record)
        return codec.encode(codec.own_fields(record))
    except UNREADABLE:
        return record


def codec_of(record: bytes) -> _Codec:
    return _MSGPACK if record and record[0] in _MSGPACK_CONTAINERS else _JSON


def explain(error: Exception) -> str:
    """Never with a value from the event."""
    if isinstance(error, RecursionError | UnicodeError):
        return limits.TOO_DEEP if isinstance(error, RecursionError) else "the event is not valid UTF-8"
    return _PLAINER.get(str(error), str(error))
