"""Quantities and money as people write them. Each function takes a column's distinct values."""

import math
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from streamarm.arrays import Floats
from streamarm.errors import InputError
from streamarm.files.reading import Reading
from streamarm.files.values import NULLS, text_of

_NUMBER = re.compile(
    r"([-\u2212(]?)\+?\s*([\d.,'\u2019\s]*\d[.,]?(?:e[+-]?\d\d?)?)\s*([-)]?)", re.IGNORECASE | re.ASCII
)
_COULD_BE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
# With `_` between thousands, or between lakhs.
_WELL_GROUPED = re.compile(r"(\d*|\d{1,3}(_\d{2,3})*_\d{3})(\.\d*)?(e[+-]?\d+)?", re.IGNORECASE)
_CURRENCY = re.compile(
    r"(?<![^\W\d])([A-Z]{0,3}[$¢£¥\u0e3f\u20a0-\u20c0]|[A-Z]{3}|(?:[kK]r|S?Fr|Rs|Rp|RM|R|TL|Ft|zł|Kč|lei|руб)\.?|[円元원])"  # noqa: RUF001
    r"(?![^\W\d])"
)
# A dash stands for no cents in `12,-`, and for nothing at all in an accountant's `$ -`.
_DASH_FOR_ZERO = re.compile(r"(?:^|(?<=\d)[.,])[-\u2013]{1,2}$")


def is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[+-]?\d+([.,]\d+)?([eE][+-]?\d\d?)?", text))


def quantities(values: Sequence[Any], column: str, reading: Reading, *, is_sized: bool) -> Floats:
    """A blank is 1. Where sizes are not needed only signs are given, which no decimal mark changes."""
    fault = "is not a quantity; name another --quantity-column, or none"
    found = np.nan_to_num(_numbers(values, values, column, reading, fault, is_sized), nan=1.0)
    return found if is_sized else np.sign(found)


def money(values: Sequence[Any], column: str, reading: Reading) -> tuple[Floats, list[str]]:
    """Each value's number, NaN for a blank, and its currency if it shows one."""
    bare, currencies = list(values), [""] * len(values)
    for at, value in enumerate(values):
        if isinstance(value, str):
            text = "" if value.strip() in NULLS else unicodedata.normalize("NFKC", value)
            if match := _CURRENCY.search(text):
                rest = (text[: match.start()] + text[match.end() :]).strip()
                text, currencies[at] = rest or text, match[1].removesuffix(".")
            bare[at] = _DASH_FOR_ZERO.sub(lambda dash: "" if dash.start() else "0", text.strip())
    return _numbers(bare, values, column, reading, "is not an amount of money", True), currencies


def _numbers(
    values: Sequence[Any], shown: Sequence[Any], column: str, reading: Reading, fault: str, is_sized: bool
) -> Floats:
    found, written = np.full(len(values), math.nan), {}
    for at, value in enumerate(values):
        if isinstance(value, int | float | Decimal):
            found[at] = value
        elif isinstance(value, str) and (match := _NUMBER.fullmatch(unicodedata.normalize("NFKC", value).strip())):
            found[at], written[at] = -1 if match[1] or match[3] else 1, re.sub(r"['\u2019\s]", "_", match[2].strip())
        elif text_of(value):
            raise InputError(f"{shown[at]!r} in the column {column!r} {fault}")
    mark = is_sized and (reading.decimal_mark or _decimal_mark(list(written.values()), column))
    marks = {ord(each): "." if each == mark else "_" for each in ".,"}
    for at, digits in written.items():
        digits = digits.translate(marks)
        if is_sized and not _WELL_GROUPED.fullmatch(digits):
            raise InputError(f"with the --decimal-mark {mark!r}, {shown[at]!r} in the column {column!r} {fault}")
        found[at] *= float(digits.replace("_", ""))
    return found


def _decimal_mark(numbers: Sequence[str], column: str) -> str:
    marks, doubtful = set(), None
    for digits in numbers:
        if _COULD_BE_THOUSANDS.fullmatch(digits):
            doubtful = digits
        elif found := re.findall(r"[.,]", digits):
            marks.add(found[-1] if found.count(found[-1]) == 1 else ",."[found[-1] == ","])
    if len(marks) > 1 or (doubtful and not marks):
        raise InputError(
            f"{doubtful or 'a number'} in the column {column!r} can be read in two ways; name the --decimal-mark"
        )
    return min(marks, default=".")
