"""What a table is, and which column is which."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

Rows = Sequence[Sequence[str]]

ROWS_ABOVE_HEADER = 30


class Undone(NamedTuple):
    """Lines that were no sale: each of the `cells` matches its pattern. One such line may stand for its whole order."""

    cells: Mapping[int, str]
    is_of_order: bool


@dataclass
class Layout:
    """Data starts at row `first`. Columns are numbered from 0."""

    kind: str
    first: int = 0
    header: Sequence[str] = ()
    basket: list[int] = field(default_factory=list)
    item: list[int] = field(default_factory=list)
    time: list[int] = field(default_factory=list)
    quantity: list[int] = field(default_factory=list)
    amount: list[int] = field(default_factory=list)
    price: list[int] = field(default_factory=list)
    discount: list[int] = field(default_factory=list)
    currency: list[int] = field(default_factory=list)
    modifiers: list[int] = field(default_factory=list)
    attrs: dict[str, int] = field(default_factory=dict)
    # Of line items. The `spare_item` names a line that has no item. Receipt numbers may restart with each day or till.
    spare_item: list[int] = field(default_factory=list)
    day: list[int] = field(default_factory=list)
    till: list[int] = field(default_factory=list)
    undone: list[Undone] = field(default_factory=list)
    date_order: str | None = None
    is_by_customer: bool = False
    # Of a pivot: the column that names its rows, and what its row of totals is called.
    label: list[int] = field(default_factory=list)
    total: str | None = None
    # Of baskets. Rows that are not `closed` may be longer than any that was seen.
    padding: frozenset[str] = frozenset()
    is_bracketed: bool = False
    is_closed: bool = False

    @property
    def columns(self) -> list[int]:
        named = *self.basket, *self.item, *self.time, *self.numeric, *self.currency, *self.attrs.values()
        more = *self.modifiers, *self.spare_item, *self.day, *self.till, *self.label
        return sorted({*named, *more, *(at for each in self.undone for at in each.cells)})

    @property
    def numeric(self) -> list[int]:
        return [*self.quantity, *self.amount, *self.price, *self.discount]

    def __str__(self) -> str:
        if self.kind != "lines":
            return {
                "baskets": "one basket a row" + "".join(f", padded with {word!r}" for word in self.padding),
                "one-hot": f"a one-hot table of {len(self.item):,} items",
                "categories": f"a table of categories, with column=value items from {len(self.item):,} columns",
            }[self.kind]
        roles = {"basket": self.basket, "item": self.item, "quantity": self.quantity, "time": self.time}
        roles |= {"amount": self.amount, "price": self.price}
        named = (f"{role} {' + '.join(repr(self.header[at]) for at in ats)}" for role, ats in roles.items() if ats)
        return f"line items, with {', '.join(named)}"


def cells_at(body: Rows, at: int) -> list[str]:
    return [row[at] if at < len(row) else "" for row in body]


def body_of(rows: Rows, top: int) -> Rows:
    """What is under a header, without empty rows and the header's repeats."""
    return [row for row in rows[top + 1 :] if any(row) and row != rows[top]]
