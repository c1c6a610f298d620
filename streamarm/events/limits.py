"""What one delivery may hold. It is measured before anything is built from it."""

from collections.abc import Sequence

from streamarm.errors import InputError
lazy from streamarm.events.outline import Outline, elements_of, outline

MAX_BODY_BYTES = 32 << 20
MAX_EVENTS_PER_BODY = 500_000
MAX_ITEMS_PER_BASKET = 10_000
MAX_TEXT_LENGTH = 1000
MAX_ATTRS = 200
MAX_MODIFIERS = 200
MAX_CONTAINERS = 3_000_000
MAX_DEPTH = 64

TOO_DEEP = f"an event may be nested {MAX_DEPTH} levels deep"
_TOO_MANY_CONTAINERS = f"a body may hold {MAX_CONTAINERS:,} arrays and objects"


def check_count(events: int) -> None:
    if events > MAX_EVENTS_PER_BODY:
        raise InputError(f"a body may hold {MAX_EVENTS_PER_BODY:,} events")


def check_containers(records: Sequence[bytes]) -> None:
    """Of the records of one body, together."""
    if sum(map(len, records)) > MAX_CONTAINERS and _outline(records).containers.sum() > MAX_CONTAINERS:
        raise InputError(_TOO_MANY_CONTAINERS)


def elements_if_excessive(array: bytes) -> list[bytes] | None:
    """An array's events, if one of them is too much for a decoder. Raises if the array as a whole is."""
    _, [events], [containers], [depth], [width] = _outline([array])
    check_count(events)
    if containers > MAX_CONTAINERS:
        raise InputError(_TOO_MANY_CONTAINERS)
    if depth <= MAX_DEPTH + 1 and width <= MAX_ITEMS_PER_BASKET:
        return None
    if (elements := elements_of(array, events)) is None:
        raise InputError(TOO_DEEP if depth > MAX_DEPTH else "the body cannot be split into events")
    return elements


def excesses(records: Sequence[bytes], most_values: int = MAX_ITEMS_PER_BASKET) -> dict[int, str]:
    """The records that are past a limit, by their number."""
    if len(records) == 1 and _is_plainly_within(records[0], most_values):
        return {}
    found = _outline(records)
    causes = {
        f"an array or object may hold {most_values} values": found.widths.clip(found.elements) > most_values,
        TOO_DEEP: found.depths > MAX_DEPTH,
        _TOO_MANY_CONTAINERS: found.containers > MAX_CONTAINERS,
        f"a record may have {MAX_BODY_BYTES >> 20} MB": found.lengths > MAX_BODY_BYTES,
    }
    return {number: cause for cause, is_past in causes.items() for number in is_past.nonzero()[0].tolist()}


def _is_plainly_within(record: bytes, most_values: int) -> bool:
    """Measuring a till's one small basket would cost ten times as much as decoding it."""
    return len(record) <= most_values and record[:1] == b"{" and record.count(b"{") + record.count(b"[") <= MAX_DEPTH


def _outline(records: Sequence[bytes]) -> Outline:
    """Commands that only need the limits do not load the compiler."""
    return outline(records)
