"""What one delivery may hold. A large body is measured before anything is built from it."""

import numpy as np

from streamarm.errors import InputError

MAX_BODY_BYTES = 32 << 20
MAX_EVENTS_PER_BODY = 500_000
MAX_ITEMS_PER_BASKET = 10_000
MAX_TEXT_LENGTH = 1000
MAX_ATTRS = 200
MAX_CONTAINERS = 3_000_000
# No JSON this short can pass a limit on counts.
_SMALL_BYTES = 2 * MAX_EVENTS_PER_BODY


def check_count(events: int) -> None:
    if events > MAX_EVENTS_PER_BODY:
        raise InputError(f"a body may hold {MAX_EVENTS_PER_BODY:,} events, not {events:,}")


def check_document(body: bytes) -> None:
    """For a JSON or msgpack document that is decoded whole."""
    if body[:1] == b"\xdd":
        check_count(int.from_bytes(body[1:5]))
    elif len(body) > _SMALL_BYTES and body[0] < 0x80:
        from streamarm.formats.outline import outline

        elements, containers = outline(np.frombuffer(body, np.uint8))
        check_count(elements)
        if containers > MAX_CONTAINERS:
            raise InputError(f"a body may hold {MAX_CONTAINERS:,} arrays and objects, not {containers:,}")
