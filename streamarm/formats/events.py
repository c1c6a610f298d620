"""The event format, and what makes an event acceptable."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta

from streamarm.errors import InputError
from streamarm.stream.block import NO_TIME
from streamarm.stream.span import DAY_US, SECOND_US

MAX_BODY_BYTES = 32 << 20
MAX_EVENTS_PER_BODY = 500_000
MAX_ITEMS_PER_BASKET = 10_000
MAX_TEXT_LENGTH = 1000
MAX_ATTRS = 200
MAX_AHEAD_US = DAY_US
# As seconds this is the year 5138; as milliseconds, 1973.
_LEAST_MILLISECONDS = 1e11
_EPOCH = datetime.fromtimestamp(0, UTC)

Text = Annotated[str, Meta(max_length=MAX_TEXT_LENGTH)]
Int64 = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]


class Line(msgspec.Struct, frozen=True, gc=False):
    id: Text | int | None
    qty: float | None = None


class Event(msgspec.Struct, gc=False):
    items: Annotated[tuple[Text | int | Line | None, ...], Meta(max_length=MAX_ITEMS_PER_BASKET)] | None = None
    id: Text | int | None = None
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
    """The accepted events of one delivery, and the rejected ones by their number in it."""

    events: list[Event] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)

    def name_anonymous(self, idempotency_key: str) -> None:
        """Give events without an id one that a retry of the same delivery repeats."""
        rejected = {rejection.number for rejection in self.rejections}
        numbers = (number for number in range(len(self.events) + len(rejected)) if number not in rejected)
        for number, event in zip(numbers, self.events, strict=True):
            if event.id is None or event.id == "":
                event.id = f"\0{idempotency_key}\0{number}"


class _Codec:
    def __init__(self, decoder: Callable[[Any], Any]) -> None:
        self.event = decoder(Event).decode
        self.events = decoder(list[Event]).decode
        self.split = decoder(list[msgspec.Raw]).decode


_JSON = _Codec(msgspec.json.Decoder)
_MSGPACK = _Codec(msgspec.msgpack.Decoder)
_MSGPACK_ARRAYS = frozenset((*range(0x90, 0xA0), 0xDC, 0xDD))
_MSGPACK_MAPS = frozenset((*range(0x80, 0x90), 0xDE, 0xDF))
_UNREADABLE = (msgspec.DecodeError, UnicodeError, RecursionError)
_BOM = b"\xef\xbb\xbf"


def from_json(body: bytes, arrival_us: int) -> Batch:
    """One event or an array of them."""
    body = body.removeprefix(_BOM).lstrip()
    return (
        _from_array(_JSON, body, arrival_us) if body.startswith(b"[") else _from_parts([body], _JSON.event, arrival_us)
    )


def from_ndjson(body: bytes, arrival_us: int) -> Batch:
    """One event a line. Blank lines are not events."""
    lines = list(filter(bytes.strip, body.removeprefix(_BOM).splitlines()))
    return _from_parts(_within_limit(lines), _JSON.event, arrival_us)


def from_msgpack(body: bytes, arrival_us: int) -> Batch:
    """One event or an array of them."""
    is_array = body and body[0] in _MSGPACK_ARRAYS
    return _from_array(_MSGPACK, body, arrival_us) if is_array else _from_parts([body], _MSGPACK.event, arrival_us)


def from_records(records: Sequence[bytes], arrival_us: int) -> Batch:
    """One event a record, each in JSON or msgpack."""

    def decode(record: bytes) -> Any:
        return (_MSGPACK if record and record[0] in _MSGPACK_MAPS else _JSON).event(record)

    return _from_parts(records, decode, arrival_us)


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
    if event.void:
        if event.id is None or event.id == "":
            return "a void needs the `id` of the basket that it takes out"
    elif event.items is None:
        return "`items` is required, except in a void"
    if (ts := event.ts) is not None:
        seconds = ts.timestamp() if isinstance(ts, datetime) else ts if ts < _LEAST_MILLISECONDS else ts / 1000
        if not seconds >= 0:
            return "`ts` is not a time since 1970"
        if seconds * SECOND_US > arrival_us + MAX_AHEAD_US:
            return "`ts` is more than 24 hours in the future"
    return None


def _from_array(codec: _Codec, body: bytes, arrival_us: int) -> Batch:
    try:
        events = _within_limit(codec.events(body))
        if not any(
            fault(event, arrival_us) for event in events if event.items is None or event.ts is not None or event.void
        ):
            return Batch(events)
    except _UNREADABLE:
        pass  # Some event is bad. Reading them one by one finds it and keeps the others.
    try:
        parts = codec.split(body)
    except _UNREADABLE as error:
        raise InputError(f"the body cannot be split into events: {_explain(error)}") from error
    return _from_parts(_within_limit(parts), codec.event, arrival_us)


def _from_parts(parts: Sequence[Any], decode: Callable[[Any], Event], arrival_us: int) -> Batch:
    batch = Batch()
    for number, part in enumerate(parts):
        try:
            event = decode(part)
            problem = fault(event, arrival_us)
        except _UNREADABLE as error:
            problem = _explain(error)
        if problem:
            batch.rejections.append(Rejection(number, problem, bytes(part)))
        else:
            batch.events.append(event)
    return batch


def _within_limit(events: Any) -> Any:
    if len(events) > MAX_EVENTS_PER_BODY:
        raise InputError(f"a body may hold {MAX_EVENTS_PER_BODY:,} events, not {len(events):,}")
    return events


def _explain(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "the event is nested too deeply"
    return "the event is not valid UTF-8" if isinstance(error, UnicodeError) else str(error)
