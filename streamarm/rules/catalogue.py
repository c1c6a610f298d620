"""What a shop knows about its products: a table with one row for each."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from streamarm.errors import InputError

_NAME_HEADING = re.compile(r"((product|item|display)[ _]?)?(name|title|description)", re.IGNORECASE)
# Nearest to the product first.
_CATEGORY_HEADINGS = (
    "sub.?cat",
    "product.?type",
    "categor",
    "aisle",
    "shelf",
    "class",
    "group",
    "type",
    "family",
    "dep",
)


@dataclass(frozen=True)
class Catalogue:
    """`rows[product]` has a value, which may be blank, for each of `columns`. Prices and costs are among those."""

    columns: Sequence[str]
    rows: Mapping[str, Sequence[str]]
    prices: Mapping[str, float] = field(default_factory=dict)
    costs: Mapping[str, float] = field(default_factory=dict)

    @cached_property
    def display_names(self) -> Mapping[str, str]:
        for at, column in enumerate(self.columns):
            if _NAME_HEADING.fullmatch(column):
                return {product: row[at] for product, row in self.rows.items() if row[at]}
        return {}

    def about(self, labels: Mapping[str, Sequence[tuple[str, ...]]]) -> dict[str, list[tuple[Any, ...]]]:
        """For columns of items, the columns of their display names and of their prices, where there are any."""
        columns: dict[str, list[tuple[Any, ...]]] = {}
        for prefix, column in labels.items() if self.display_names else ():
            columns[f"{prefix}_names"] = [
                tuple(map(self.display_names.get, label, label, strict=False)) for label in column
            ]
        for prefix, column in labels.items() if self.prices else ():
            columns[f"{prefix}_prices"] = [tuple(map(self.prices.get, label)) for label in column]
        return columns

    def category_of(self, product: str) -> str | None:
        """As `column=value`."""
        at, row = self._category_column, self.rows.get(product)
        return f"{self.columns[at]}={row[at]}" if at is not None and row and row[at] else None

    def groups_of(self, product: str) -> list[str]:
        """As `column=value`."""
        return [f"{column}={value}" for column, value in zip(self.columns, self.rows.get(product, ()), strict=False)]

    def members(self, group: str) -> Sequence[str]:
        column, _, value = map(str.strip, group.partition("="))
        if (members := self._members.get(f"{column}={value}".casefold())) is None:
            raise InputError(f"no product has {group!r}; write COLUMN=VALUE, with one of {', '.join(self.columns)}")
        return members

    @cached_property
    def _category_column(self) -> int | None:
        headings = list(enumerate(map(str.casefold, self.columns)))
        return next((at for words in _CATEGORY_HEADINGS for at, heading in headings if re.search(words, heading)), None)

    @cached_property
    def _members(self) -> dict[str, list[str]]:
        members = defaultdict(list)
        for product in self.rows:
            for group in self.groups_of(product):
                members[group.casefold()].append(product)
        return dict(members)
