"""From the bytes of a delivery to its accepted and rejected events."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from streamarm.errors import InputError
from streamarm.events import limits
from streamarm.events.event import NOT_AN_AMOUNT, Event, fault
from streamarm.events.limits import MAX_EVENTS_PER_BODY

if TYPE_CHECKING:
    from streamarm.events.block import Block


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
    baskets: Block | None = None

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
    return _from_each(_JSON, [body], arrival_us)


def from_ndjson(body: bytes, arrival_us: int, quickly: Quickly | None = None) -> Batch:
    return _from_each(_JSON, lines_of(body), arrival_us, quickly)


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
    return _from_each(_MSGPACK, [body], arrival_us)


def from_records(records: Sequence[bytes], arrival_us: int, quickly: Quickly | None = None) -> Batch:
    """One event a record, each in JSON or msgpack."""
    first = codec_of(records[0] if records else b"")
    return _from_each(first, records, arrival_us, quickly, lambda record: codec_of(record).event(record))


def from_events(unchecked: list[Event], arrival_us: int) -> Batch:
    """Events that were built from another format's values. They are validated as if they had been sent."""
    encode = _JSON.encode
    batch = if_all_good(lambda: _JSON.events(encode(unchecked)), arrival_us)
    return batch or _one_by_one(list(map(encode, unchecked)), _JSON.event, arrival_us, {})


def _from_array(codec: _Codec, body: bytes, arrival_us: int, quickly: Quickly | None) -> Batch:
    if (records := limits.elements_if_excessive(body)) is not None:
        return _from_each(codec, records, arrival_us)
    if batch := _at_once(codec, body, arrival_us, quickly):
        return batch
    try:
        return _one_by_one(codec.split(body), codec.event, arrival_us, {})
    except UNREADABLE as error:
        raise InputError(f"the body cannot be split into events: {explain(error)}") from error


def _at_once(
    codec: _Codec, delivery: bytes | Sequence[bytes], arrival_us: int, quickly: Quickly | None
) -> Batch | None:
    batch = quickly(delivery, codec is _JSON, arrival_us) if quickly else None
    return batch or if_all_good(
        lambda: codec.events(delivery) if isinstance(delivery, bytes) else list(map(codec.event, delivery)), arrival_us
    )


def if_all_good(decode: Callable[[], list[Event]], arrival_us: int) -> Batch | None:
    """None if some event is bad. Reading them one by one then finds it, and keeps the others."""
    try:
        events = decode()
    except UNREADABLE:
        return None
    doubtful = [e for e in events if e.items is None or e.ts is not None or e.void or e.line is not None]
    return None if any(fault(event, arrival_us) for event in doubtful) else Batch(events)


def _from_each(
    codec: _Codec,
    records: Sequence[bytes],
    arrival_us: int,
    quickly: Quickly | None = None,
    decode_odd: _Decode | None = None,
) -> Batch:
    batch = None if (excesses := limits.excesses(records)) else _at_once(codec, records, arrival_us, quickly)
    return batch or _one_by_one(records, decode_odd or codec.event, arrival_us, excesses)


def _one_by_one(records: Sequence[Any], decode: _Decode, arrival_us: int, excesses: Mapping[int, str]) -> Batch:
    batch = Batch()
    for number, record in enumerate(records):
        if number in excesses:
            batch.rejections.append(Rejection(number, excesses[number], b""))
            continue
        try:
            event = decode(record)
            problem = fault(event, arrival_us)
        except UNREADABLE as error:
            problem = explain(error)
        if problem:
            batch.rejections.append(Rejection(number, problem, _own_fields(bytes(record))))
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
    if str(error).endswith(".amount`"):
        return f"{NOT_AN_AMOUNT} - at {str(error).rpartition(' - at ')[2]}"
    return _PLAINER.get(str(error), str(error))
