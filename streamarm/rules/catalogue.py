"""What a shop knows about its products: a table with one row for each."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from streamarm.errors import InputError

_NAME_HEADING = re.compile(r"((product|item|display)[ _]?)?(name|title|description)", re.IGNORECASE)


@dataclass(frozen=True)
class Catalogue:
    """`rows[product]` has a value, which may be blank, for each of `columns`."""

    columns: Sequence[str]
    rows: Mapping[str, Sequence[str]]

    @cached_property
    def display_names(self) -> Mapping[str, str]:
        for at, column in enumerate(self.columns):
            if _NAME_HEADING.fullmatch(column):
                return {product: row[at] for product, row in self.rows.items() if row[at]}
        return {}

    def groups_of(self, product: str) -> list[str]:
        """As `column=value`."""
        return [f"{column}={value}" for column, value in zip(self.columns, self.rows.get(product, ()), strict=False)]

    def members(self, group: str) -> Sequence[str]:
        column, _, value = map(str.strip, group.partition("="))
        if (members := self._members.get(f"{column}={value}".casefold())) is None:
            raise InputError(f"no product has {group!r}; write COLUMN=VALUE, with one of {', '.join(self.columns)}")
        return members

    @cached_property
    def _members(self) -> dict[str, list[str]]:
        members = defaultdict(list)
        for product in self.rows:
            for group in self.groups_of(product):
                members[group.casefold()].append(product)
        return dict(members)
