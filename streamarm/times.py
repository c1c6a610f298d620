"""Times and durations. Inside, both are whole microseconds."""

import re
import time
from bisect import bisect_right
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any, Literal
from zoneinfo import ZoneInfo

from streamarm.errors import InputError

SECOND_US = 1_000_000
DAY_US = 86_400 * SECOND_US
ENDLESS = 2**62
NO_TIME = -1

_EPOCH = datetime.fromtimestamp(0, UTC)
# Where milliseconds, microseconds and nanoseconds start: each is 1973 in its unit, and 5138 in the unit before.
_UNIX_UNITS = (1e11, 1e14, 1e17)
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
    def parse(cls, name: str, value: Any) -> Span:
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


def unix_seconds(ts: float | datetime, finest: Literal["ms", "ns"] = "ms") -> float:
    """A number's size tells its unit. Our own events have none finer than milliseconds."""
    finer_units = 1 if finest == "ms" else len(_UNIX_UNITS)
    return ts.timestamp() if isinstance(ts, datetime) else ts / 1000.0 ** bisect_right(_UNIX_UNITS, ts, hi=finer_units)


def time_us(ts: float | datetime | None) -> int:
    return NO_TIME if ts is None else round(unix_seconds(ts) * SECOND_US)


def timestamp(time_us: int) -> str:
    return (_EPOCH + timedelta(microseconds=max(time_us, 0))).isoformat().replace("+00:00", "Z")


def now_us() -> int:
    return time.time_ns() // 1000


def time_zone(name: Any) -> ZoneInfo:
    try:
        return ZoneInfo(str(name))
    except (KeyError, ValueError, OSError) as error:
        raise InputError(f"timezone must be a name such as UTC or Europe/London, not {name!r}") from error
