"""How a file is to be read, and what came of reading it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from streamarm.errors import InputError
from streamarm.settings import given_options
from streamarm.times import time_zone

LAYOUTS = ("baskets", "lines", "one-hot", "categories")
_CHOICES = {"layout": LAYOUTS, "date_order": ("dmy", "mdy", "ymd"), "decimal_mark": (".", ",")}
_NO_SETTINGS = ("customer", "filter", "needs", "notes", "_left_out")
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class Reading:
    """Times and the size of quantities are read only if `needs` has them, so that they cannot fail otherwise."""

    layout: str | None = None
    basket_column: tuple[str, ...] = ()
    item_column: str | None = None
    time_column: tuple[str, ...] = ()
    quantity_column: str | None = None
    amount_column: str | None = None
    price_column: str | None = None
    attr_column: tuple[str, ...] = ()
    separator: str | None = None
    item_separator: str | None = None
    encoding: str | None = None
    sheet: tuple[str, ...] = ()
    skip_rows: int = 0
    date_order: str | None = None
    decimal_mark: str | None = None
    timezone: str = "UTC"
    feed: Any = None
    # From the view: without a basket column a customer's lines are the basket, and a filter drops lines.
    customer: str | None = None
    filter: Mapping[str, Collection[str]] = field(default_factory=dict)
    needs: frozenset[str] = frozenset()
    notes: list[str] = field(default_factory=list)
    _left_out: dict[str, tuple[int, int]] = field(default_factory=dict)

    @classmethod
    def parse(cls, options: Mapping[str, Any]) -> Reading:
        given = {key: value for key, value in given_options(options).items() if key in READING_SETTINGS and value != ()}
        for key in given.keys() & {"basket_column", "time_column", "attr_column", "sheet"}:
            given[key] = tuple(map(str, given[key] if isinstance(given[key], list | tuple) else [given[key]]))
        for key in given.keys() & {each.name for each in fields(cls) if each.type == str | None}:
            given[key] = str(given[key])
        for key in given.keys() & {"separator", "item_separator"}:
            given[key] = _SEPARATORS.get(given[key].lower(), given[key])
            if len(given[key]) != 1 or not given[key].isascii() or given[key] in '"\r\n':
                raise InputError(f"{key.replace('_', '-')} must be one character, tab or space, not {given[key]!r}")
        for key, choices in _CHOICES.items():
            if given.get(key, choices[0]) not in choices:
                listed = " or ".join(map(repr, choices))
                raise InputError(f"{key.replace('_', '-')} must be {listed}, not {given[key]!r}")
        if type(skipped := given.get("skip_rows", 0)) is not int or skipped < 0:
            raise InputError(f"skip-rows must be a whole number, not {skipped!r}")
        if "none" not in (money := (given.get("amount_column", "none"), given.get("price_column", "none"))):
            raise InputError(f"name the --amount-column {money[0]!r} or the --price-column {money[1]!r}, not both")
        time_zone(given.get("timezone", "UTC"))
        return cls(**given)

    @property
    def names_money(self) -> bool:
        return bool({self.amount_column, self.price_column} - {None, "none"})

    def refuse_money(self, what: str) -> None:
        if self.names_money:
            flag = "--price-column" if self.amount_column in (None, "none") else "--amount-column"
            raise InputError(f"{flag} needs a table with a row for each line, and this is {what}")

    def note_set_aside(self, skipped: int, later: int) -> None:
        self.note_left_out(skipped, "message", "that the feed's mapping skips")
        self.note_left_out(later, "order", "scheduled for later")

    def note_left_out(self, total: int, noun: str, kind: str) -> None:
        """A file that is read in chunks still gets one note for each kind."""
        if total:
            before = self._left_out.get(kind, (0, len(self.notes)))
            total, at = self._left_out[kind] = total + before[0], before[1]
            self.notes[at : at + 1] = [f"left out {total:,} {noun}{'' if total == 1 else 's'} {kind}"]


READING_SETTINGS = tuple(field.name for field in fields(Reading) if field.name not in _NO_SETTINGS)
