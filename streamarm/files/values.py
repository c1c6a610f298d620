"""Cells and times as people write them."""

import math
import re
import unicodedata
import warnings
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
lazy from dateutil import parser

from streamarm.arrays import Int64s
from streamarm.errors import InputError
from streamarm.events.event import MAX_AHEAD_US
from streamarm.files.reading import Reading
from streamarm.times import NO_TIME, now_us, time_us

NOTHING = frozenset(("", "nan", "NaN", "NAN"))
# How R and databases write a blank. Only among numbers or times: these are also names.
NULLS = frozenset(("NA", "N/A", "NULL", "null", "None", "NaT", "\\N"))
_UNSEEN = "\0\ufeff\u200b "
_CLOCK = re.compile(
    r"T?(\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[AP]\.?M\.?)?\s*(?:Z|UTC|GMT)?\s*(?:[+-]\d\d?(?::?\d\d)?)?)",
    re.IGNORECASE,
)
_SHORT_DATE = re.compile(r"(\d\d?)[./ -]+(\d\d?)[./ -]+(\d\d|\d{4})")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001 (a wall-clock time)


def text_of(value: Any) -> str:
    """A code that a spreadsheet or a data frame has turned into a float is the code again."""
    # pandas' own blank cannot even be compared.
    if value is None or type(value).__name__ == "NAType" or value != value:
        return ""
    value = value.decode(errors="backslashreplace") if isinstance(value, bytes) else value
    text = (str(value).lower() if isinstance(value, bool) else str(value)).strip().strip(_UNSEEN).strip()
    text = unicodedata.normalize("NFC", text)
    if isinstance(value, float | Decimal) and math.isfinite(value) and value == int(value):
        return str(int(value))
    return "" if text in NOTHING else text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text


def times(values: Sequence[Any], column: str, reading: Reading) -> Int64s:
    order, zone = reading.date_order or _date_order(values, column), ZoneInfo(reading.timezone)
    found, latest_us = np.empty(len(values), np.int64), now_us() + MAX_AHEAD_US
    for at, value in enumerate(values):
        try:
            moment = _moment(value, order)
            is_local = isinstance(moment, datetime) and moment.tzinfo is None
            found[at] = NO_TIME if moment is None else time_us(moment.replace(tzinfo=zone) if is_local else moment)
            if moment is not None and not 0 <= found[at] <= latest_us:
                raise ValueError
        except (ValueError, ArithmeticError, Warning) as error:
            cause = f"is not a time from 1970 to now{f' in the order {order}' if order else ''}"
            raise InputError(
                f"{value!r} in the column {column!r} {cause}; name another --time-column, or none"
            ) from error
    return found


def _date_order(values: Sequence[Any], column: str) -> str | None:
    """The one order that fits every date."""
    days = {_CLOCK.sub("", value).strip(" ,") for value in values if isinstance(value, str)}
    matches = [match for day in sorted(days) if (match := _SHORT_DATE.fullmatch(day))]
    if not matches:
        return None
    first, middle, last = np.array([list(map(int, match.groups())) for match in matches]).T
    fitting = [order for order, months in (("dmy", middle), ("mdy", first)) if months.max() <= 12]
    # In a run of dates the day varies more than the year does.
    if last.max() <= 31 and middle.max() <= 12 and np.ptp(first) < np.ptp(last):
        fitting.append("ymd")
    if len(fitting) == 1 or (fitting == ["dmy", "mdy"] and (first == middle).all()):
        return fitting[0]
    raise InputError(
        f"the dates in the column {column!r}, such as {matches[0][0]!r}, "
        f"fit {'several orders' if fitting else 'no one order'} of day, month and year; "
        f"pass --date-order {' or '.join(fitting or ['dmy', 'mdy'])}"
    )


def _moment(value: Any, order: str | None) -> Any:
    """A datetime, Unix time, or None for a blank."""
    if isinstance(value, date):
        return value if isinstance(value, datetime) else datetime.combine(value, time())
    if not (text := text_of(value)) or text in NULLS:
        return None
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
    if re.fullmatch(r"(\d{9,11}|\d{13})(\.\d+)?", text):
        return float(text)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        clock = _CLOCK.search(text)
        return datetime.combine(_day(_CLOCK.sub(" ", text).strip(" ,"), order), _time(clock[1]) if clock else time())


@lru_cache(1 << 17)
def _day(text: str, order: str | None) -> date:
    if match := _SHORT_DATE.fullmatch(text):
        parts = dict(zip(order or "dmy", match.groups(), strict=True))
        year = parser.parserinfo().convertyear(int(parts["y"]))
        return date(year, int(parts["m"]), int(parts["d"]))
    with warnings.catch_warnings(action="error"):
        # Whatever the text leaves out would come from the default, so two defaults show it.
        one, other = (parser.parse(text, default=datetime(year, year - 2000, year - 2000)) for year in (2001, 2003))  # noqa: DTZ001
    if one != other:
        raise ValueError(text)
    return date(one.year, one.month, one.day)


@lru_cache(1 << 17)
def _time(text: str) -> time:
    moment: datetime = parser.parse(re.sub(r"(UTC|GMT)\s*(?=[+-])", "", text))
    return moment.timetz()
