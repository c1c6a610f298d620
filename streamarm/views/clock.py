"""Time as a shop's wall clock shows it."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
lazy import pyarrow
lazy import pyarrow.compute

from streamarm.arrays import Int64s
from streamarm.times import DAY_US, SECOND_US

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
FIRST_MONDAY_US = 4 * DAY_US


def local_us(times_us: Int64s, timezone: str) -> Int64s:
    if timezone == "UTC":
        return times_us

    return np.asarray(pyarrow.compute.local_timestamp(pyarrow.array(times_us, pyarrow.timestamp("us", timezone)))).view(
        "i8"
    )


def period_starts(times_us: Int64s, period_us: int, timezone: str) -> Int64s:
    """Periods are counted from a Monday's local midnight, so `1d` is a calendar day and `7d` a calendar week."""
    numbers, which = np.unique((local_us(times_us, timezone) - FIRST_MONDAY_US) // period_us, return_inverse=True)
    monday = datetime(1970, 1, 5, tzinfo=ZoneInfo(timezone))
    starts = [(monday + timedelta(microseconds=number * period_us)).timestamp() for number in numbers.tolist()]
    return np.array([round(start * SECOND_US) for start in starts], np.int64)[which]
