"""The lines of a feed's orders, as the items of events."""

import math
from collections.abc import Iterator, Mapping
from itertools import accumulate, chain, pairwise, repeat
from typing import Any, NamedTuple

from streamarm.events.event import Line
from streamarm.events.feeds.paths import Path, truths
from streamarm.events.feeds.values import NOT_A_NUMBER, number, scalars

_ONE = (1, "1", None)


class OrderLines(NamedTuple):
    """`items` have None for a line that is no product. `dropped` lines failed `keep_line`."""

    items: list[Any] | None
    dropped: int = 0

    @property
    def has_a_purchase(self) -> bool:
        return any(map(_is_purchase, self.items or ()))

    @property
    def has_no_item(self) -> bool:
        """Lines were kept, and none names a product."""
        return len(self.items or ()) > self.dropped and all(map(_is_blank, self.items or ()))


def lines_of(orders: list[Any], paths: Mapping[str, Path]) -> Iterator[OrderLines]:
    found = paths["lines"](orders)
    baskets = [each if type(each) is list else [] if each is None else [each] for each in found]
    lines = list(chain.from_iterable(baskets))
    items = _items(lines, paths)
    is_kept = truths(paths["keep_line"](lines)) if "keep_line" in paths else []
    if not all(is_kept):
        items = [item if kept else None for item, kept in zip(items, is_kept, strict=True)]
    for (start, end), each in zip(pairwise(accumulate(map(len, baskets), initial=0)), found, strict=True):
        yield OrderLines(None if each is None else items[start:end], is_kept[start:end].count(False))


def _items(lines: list[Any], paths: Mapping[str, Path]) -> list[Any]:
    def column(name: str) -> list[Any] | None:
        values = paths[name](lines) if name in paths else []
        return values if values.count(None) < len(values) else None

    names, quantities, modifiers = scalars(paths["item"](lines)), column("qty"), column("modifiers")
    amounts, prices, nothing = column("amount"), column("price"), repeat(None)
    if not (amounts or prices or (modifiers and any(modifiers))):
        pairs = zip(names, quantities or nothing, strict=False)
        return [name if qty in _ONE else Line(name, number(qty)) for name, qty in pairs]
    quantities = [None if qty in _ONE else number(qty) for qty in quantities or [None] * len(lines)]
    terms = (each or nothing for each in (amounts, prices, column("discount"), column("decimals")))
    lists = (
        (tuple(scalars(each if type(each) is list else [each])) if each else None) for each in modifiers or nothing
    )
    return list(map(Line, names, quantities, map(_paid, quantities, *terms, strict=False), lists, strict=False))


def _paid(qty: Any, amount: Any, price: Any, discount: Any, decimals: Any) -> Any:
    if amount is None and price in (None, ""):
        return None
    try:
        paid = float(price) * (1 if qty is None else qty) if amount is None else float(amount)
        if discount:
            paid -= sum(map(float, discount)) if type(discount) is list else float(discount)
        paid = paid / 10.0**decimals if decimals else paid
        return round(paid, 4) if math.isfinite(paid) and bool not in (type(amount), type(price)) else NOT_A_NUMBER
    except TypeError, ValueError, ArithmeticError:
        return NOT_A_NUMBER


def _is_blank(item: Any) -> bool:
    name = item.id if type(item) is Line else item
    return name is None or (type(name) is str and not name.strip())


def _is_purchase(item: Any) -> bool:
    return not _is_blank(item) and not (type(item) is Line and type(item.qty) is float and item.qty <= 0)
