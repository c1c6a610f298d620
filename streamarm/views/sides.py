"""The two sets of baskets that are compared."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Self
from zoneinfo import ZoneInfo

import numpy as np

from streamarm.arrays import Int64s, Mask
from streamarm.errors import InputError
from streamarm.events.attributes import attr_texts
from streamarm.events.block import Block
from streamarm.times import ENDLESS, time_us
from streamarm.views.spec import ViewSpec

# A basket's member, by whether it is on the first side and on the second.
_MEMBERS = np.array([[None, "b"], ["a", "both"]])


@dataclass(frozen=True)
class Side:
    """The baskets whose `attr` has one of the `values`, or the others; or else those of a span of time."""

    text: str
    attr: str | None = None
    values: tuple[str, ...] = ()
    is_negated: bool = False
    from_us: int = 0
    until_us: int = ENDLESS

    @classmethod
    def parse(cls, text: str, view: ViewSpec) -> Self:
        if match := re.fullmatch(r"(.+?)(!?)=(.*)", text, re.DOTALL):
            [(attr, values)] = ViewSpec.parse({"filter": f"{match[1]}={match[3]}"}).filter.items()
            return cls(text, attr, values, bool(match[2]))
        try:
            start, end = (_time_us(each.strip(), view.timezone) for each in text.split(".."))
        except ValueError, OverflowError:
            raise InputError(
                f"a side reads like store=north, store!=north or 2026-11-01..2026-12-01, not {text!r}"
            ) from None
        if view.group_by and not view.period:
            raise InputError("without a period, the baskets of group-by have no time to compare by")
        return cls(text, from_us=start or 0, until_us=ENDLESS if end is None else end)

    def takes_values(self, values: list[str | None]) -> Mask:
        return np.asarray(
            np.fromiter(map(set(self.values).__contains__, values), np.bool_, len(values)) != self.is_negated
        )

    def takes_times(self, times_us: Int64s) -> Mask:
        return (times_us >= self.from_us) & (times_us < self.until_us)


def members_of(sides: tuple[Side, ...], block: Block, times_us: Int64s) -> list[str | None]:
    """`a`, `b`, `both` or None for each event."""
    a, b = (
        side.takes_values(attr_texts(block, side.attr)) if side.attr else side.takes_times(times_us) for side in sides
    )
    members: list[str | None] = _MEMBERS[a.astype(np.intp), b.astype(np.intp)].tolist()
    return members


def _time_us(text: str, timezone: str) -> int | None:
    if not text:
        return None
    time = datetime.fromisoformat(text)
    return time_us(time if time.tzinfo else time.replace(tzinfo=ZoneInfo(timezone)))
