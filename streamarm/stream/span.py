"""How far back a window or a retention reaches, and how durations are written."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from streamarm.errors import InputError

SECOND_US = 1_000_000
DAY_US = 86_400 * SECOND_US
DEFAULT_WINDOW = "30d"
ENDLESS = 2**62
NO_TIME = -1

_UNITS_US = {"d": DAY_US, "h": 3600 * SECOND_US, "m": 60 * SECOND_US, "s": SECOND_US, "ms": 1000, "w": 7 * DAY_US}


def duration_us(text: str) -> int | None:
    """`90s`, `1.5h` or `7 D` in microseconds, or None if it is no duration. `6M` may mean months or millions."""
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) *(ms|m|[sShHdDwW])", text.strip())
    return match and min(int(Decimal(match[1]) * _UNITS_US[match[2].lower()]), ENDLESS)


@dataclass(frozen=True)
class Span:
    """`size` baskets or microseconds. An unbounded window is an endless count."""

    unit: Literal["baskets", "time"]
    size: int

    @classmethod
    def parse(cls, value: str | int, name: str = "window") -> "Span":
        text = str(value).strip()
        if text.lower() == "all":
            return cls("baskets", ENDLESS)
        if re.fullmatch(r"[1-9]\d{0,17}|[1-9]\d{0,2}([,_]\d{3}){1,5}", text):
            return cls("baskets", int(text.replace(",", "")))
        if size := duration_us(text):
            return cls("time", size)
        raise InputError(
            f"{name} must be a number of baskets (100000), a duration (45s, 30m, 12h, 7d, 4w) or all, not {text!r}"
        )

    def __str__(self) -> str:
        if self.unit == "baskets" or self.size == ENDLESS:
            return "all" if self.size == ENDLESS else str(self.size)
        unit = next((unit for unit, size in _UNITS_US.items() if self.size % size == 0), "ms")
        return f"{Decimal(self.size) / _UNITS_US[unit]}{unit}"
