"""What a table's headings say of its columns."""

import re
from collections.abc import Sequence

from streamarm.errors import InputError

_CODE = "(id|no|nr|num|number|code|ref)"
ITEM = "(item|product|article|lineitem)"
BASKET = "(basket|order|invoice|transaction|trans|txn|receipt|bill|ticket|sale|cart)"
# Within a role, an earlier pattern wins. Two columns that match the same one are ambiguous.
_HEADINGS = {
    "basket": (f"{BASKET}{_CODE}|tid", BASKET),
    "item": (
        f"stockcode|{ITEM}?sku|{ITEM}{_CODE}",
        "barcode|upc|ean|gtin",
        f"{ITEM}(s|name|description|title)?",
        "description",
    ),
    "time": (f"{BASKET}?(datetime|timestamp)|ts|createdat", f"{BASKET}?date", "time"),
    "quantity": (f"{ITEM}?(quantity|qty)", "units"),
    # A bare `total` or `amount` is often the whole order's, repeated on each line.
    "amount": ("line(item)?(amount|total)|revenue|net(sales|amount)|extendedprice",),
    "price": ("(unit|lineitem)price|price(each|perunit)", "price"),
    "currency": ("currency(code)?",),
    "customer": (f"(customer|client|member|user|session){_CODE}?",),
    "till": (f"(store|shop|branch|outlet|till|register|terminal|pos|lane)({_CODE}|name)?",),
    "row": (f"(customer|client|member|user|session|store|row){_CODE}|id|index|unnamed0|rowlabels",),
}


def key_of(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold())


def matching(pattern: str, header: Sequence[str]) -> list[int]:
    return [at for at, heading in enumerate(header) if re.fullmatch(pattern, key_of(heading))]


def candidates(role: str, header: Sequence[str]) -> list[list[int]]:
    """Groups of columns, the likeliest first."""
    return list(filter(None, (matching(pattern, header) for pattern in _HEADINGS[role])))


def obvious(role: str, header: Sequence[str]) -> list[int]:
    return next(iter(candidates(role, header)), [])


def column_named(header: Sequence[str], name: str) -> int:
    for same in (str.strip, key_of):
        if len(found := [at for at, heading in enumerate(header) if same(heading) == same(name)]) == 1:
            return found[0]
    if not found and name.isdecimal() and 1 <= int(name) <= len(header):
        return int(name) - 1
    raise InputError(f"there is {'more than one' if found else 'no'} column {name!r}; the columns are {listed(header)}")


def listed(cells: Sequence[str]) -> str:
    return ", ".join(repr(cell[:40]) for cell in cells[:15]) + (", ..." if len(cells) > 15 else "")
