"""How a file is to be read, and what came of reading it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from streamarm.errors import InputError
from streamarm.stream.shape import time_zone

LAYOUTS = ("baskets", "lines", "one-hot")
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class Reading:
    """Times and the size of quantities are read only if `needs` has them, so that they cannot fail otherwise."""

    layout: str | None = None
    basket_column: tuple[str, ...] = ()
    item_column: str | None = None
    time_column: tuple[str, ...] = ()
    quantity_column: str | None = None
    attr_column: tuple[str, ...] = ()
    separator: str | None = None
    item_separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    date_order: str | None = None
    decimal_mark: str | None = None
    timezone: str = "UTC"
    feed: Any = None
    needs: frozenset[str] = frozenset()
    notes: list[str] = field(default_factory=list)

    @classmethod
    def parse(cls, options: Mapping[str, Any]) -> "Reading":
        given = {key: value for key in READING_SETTINGS if (value := options.get(key)) not in (None, ())}
        for key in given.keys() & {"basket_column", "time_column", "attr_column"}:
            given[key] = tuple(map(str, given[key] if isinstance(given[key], list | tuple) else [given[key]]))
        for key in given.keys() & {"item_column", "quantity_column"}:
            given[key] = str(given[key])
        for key in given.keys() & {"separator", "item_separator"}:
            given[key] = _SEPARATORS.get(given[key].lower(), given[key])
            if len(given[key]) != 1 or not given[key].isascii() or given[key] in '"\r\n':
                raise InputError(f"{key.replace('_', '-')} must be one character, tab or space, not {given[key]!r}")
        for key, choices in {
            "layout": LAYOUTS,
            "date_order": ("dmy", "mdy", "ymd"),
            "decimal_mark": (".", ","),
        }.items():
            if given.get(key, choices[0]) not in choices:
                raise InputError(
                    f"{key.replace('_', '-')} must be {' or '.join(map(repr, choices))}, not {given[key]!r}"
                )
        time_zone(given.get("timezone", "UTC"))
        return cls(**given)

    def note_set_aside(self, skipped: int, later: int) -> None:
        for total, why in ((skipped, "as the feed's mapping says"), (later, "because their time has not come")):
            if total:
                self.notes.append(f"{total:,} messages were left out, {why}")


READING_SETTINGS = tuple(field.name for field in fields(Reading) if field.name not in ("needs", "notes"))
