"""The event format, and what makes an event acceptable."""

from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import Meta

from streamarm.events.limits import MAX_ATTRS, MAX_ITEMS_PER_BASKET, MAX_MODIFIERS, MAX_TEXT_LENGTH
from streamarm.money import MAX_AMOUNT
from streamarm.times import DAY_US, SECOND_US, unix_seconds

MAX_AHEAD_US = DAY_US
# The attribute of an order that has nothing in it for now. Unlike an empty basket, it does not count.
EMPTY_ORDER = "empty_order"

Text = Annotated[str, Meta(max_length=MAX_TEXT_LENGTH)]
Int64 = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]


Amount = (
    Annotated[float, Meta(gt=-MAX_AMOUNT, lt=MAX_AMOUNT)]
    | Annotated[str, Meta(pattern=r"^[+-]?([0-9]{1,10}(\.[0-9]{0,30})?|\.[0-9]{1,30})$")]
)
NOT_AN_AMOUNT = f'`amount` must be a number or a decimal string such as "12.50", and less than {MAX_AMOUNT:,}'


class Line(msgspec.Struct, frozen=True, gc=False, omit_defaults=True, rename={"modifiers": "with"}):
    """`amount` is what was paid for the whole line."""

    id: Text | Int64 | None
    qty: Annotated[float, Meta(le=1e15)] | None = None
    amount: Amount | None = None
    modifiers: Annotated[tuple[Text | Int64 | None, ...], Meta(max_length=MAX_MODIFIERS)] | None = None


Item = Text | Int64 | Line | None


class Event(msgspec.Struct, gc=False, omit_defaults=True):
    items: Annotated[tuple[Item, ...], Meta(max_length=MAX_ITEMS_PER_BASKET)] | None = None
    id: Text | int | None = None
    line: Annotated[str, Meta(min_length=1, max_length=MAX_TEXT_LENGTH)] | int | None = None
    version: Int64 | None = None
    void: bool | None = None
    ts: float | Annotated[datetime, Meta(tz=True)] | None = None
    attrs: Annotated[dict[Text, Text | Int64 | float | bool | None], Meta(max_length=MAX_ATTRS)] | None = None
    currency: Text | Int64 | None = None


def fault(event: Event, arrival_us: int) -> str | None:
    """Why a well-formed event is unacceptable, if it is."""
    if (event.void or event.line is not None) and (event.id is None or event.id == ""):
        return f"a {'void' if event.void else 'line'} needs the `id` of its basket"
    if event.items is None and not event.void:
        return "`items` is required, except in a void"
    if event.ts is not None:
        if not (seconds := unix_seconds(event.ts)) >= 0:
            return "`ts` is not a time since 1970"
        if seconds * SECOND_US > arrival_us + MAX_AHEAD_US:
            return "`ts` is more than 24 hours in the future"
    return None
