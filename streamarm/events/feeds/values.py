"""A message's values as an event's. One that cannot be read becomes one that validation names as such."""

import math
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo
from functools import partial
from typing import Any

from streamarm.times import SECOND_US, unix_seconds

MISSING: Any = []
NOT_A_NUMBER = "not a number"
_UNIX_TIME = re.compile(r"[0-9]{9,19}")
_SCALARS = {str, int, float, bool, type(None)}
# From the year 2000 to 2106. As seconds these would be the first hours of 1970.
_DAYS = range(10_957, 50_000)


def scalars(values: list[Any]) -> list[Any]:
    """An object where a value should be is rejected as an empty list, so that its content goes no further."""
    return _each(lambda value: value if type(value) in _SCALARS else MISSING, values, _SCALARS)


def number(value: Any) -> Any:
    try:
        return found if math.isfinite(found := float(value)) else NOT_A_NUMBER
    except TypeError, ValueError, OverflowError:
        return NOT_A_NUMBER


def times(values: list[Any], zone: tzinfo | None) -> list[Any]:
    """Unix seconds."""
    return _zoned_times(values) or _each(partial(_time, zone), values, {type(None)})


def versions(values: list[Any], zone: tzinfo | None) -> list[Any]:
    in_us = [round(time * SECOND_US) for time in _zoned_times(values)]
    return in_us or _each(partial(_version, zone), values, {int, type(None)})


def summed(*parts: Any) -> Any:
    """Of the versions that are there."""
    given = [part for part in parts if part is not None]
    odd = [part for part in given if type(part) is not int]
    return odd[0] if odd else sum(given) if given else None


def composite(*parts: Any) -> str | None:
    if any(part in (None, "", MISSING) for part in parts):
        return None
    return "/".join(str(part).replace("\\", "\\\\").replace("/", "\\/") for part in parts)


def flat(attrs: Any) -> Any:
    if type(attrs) is dict and set(map(type, attrs)) <= {str}:
        return dict(zip(attrs, scalars(list(attrs.values())), strict=True))
    return None if attrs is None else MISSING


def _time(zone: tzinfo | None, value: Any) -> Any:
    if type(value) is int and value in _DAYS:
        return (datetime(1970, 1, 1, tzinfo=zone or UTC) + timedelta(days=value)).timestamp()
    value = int(value) if type(value) is str and _UNIX_TIME.fullmatch(value) else value
    if type(value) in (int, float) and 0 <= value < 1e20:
        return unix_seconds(value, "ns")
    try:
        time = value if isinstance(value, datetime) else datetime.fromisoformat(value)
        time = time if time.tzinfo or not zone else time.replace(tzinfo=zone)
        return time.timestamp() if time.tzinfo else time.isoformat()
    except TypeError, ValueError, OverflowError:
        return None if value is None else "not a time"


def _version(zone: tzinfo | None, value: Any) -> Any:
    if value is None or type(value) is int:
        return value
    if type(value) is str and value.isascii() and value.isdecimal() and len(value) < 19:
        return int(value)
    return round(seconds * SECOND_US) if type(seconds := _time(zone, value)) is float else "not a version"


def _zoned_times(values: list[Any]) -> list[float]:
    """Unix seconds if all are ISO 8601 with a zone, as they nearly always are; otherwise nothing."""
    try:
        found = list(map(datetime.fromisoformat, values))
        return list(map(datetime.timestamp, found)) if all(time.tzinfo for time in found) else []
    except TypeError, ValueError, OverflowError:
        return []


def _each(convert: Callable[[Any], Any], values: list[Any], ready: set[type]) -> list[Any]:
    return values if set(map(type, values)) <= ready else list(map(convert, values))
