"""What was paid for each line of a table, and in which currency."""

from typing import Any

import numpy as np

from streamarm.arrays import Floats, Indexes, Int32s, Int64s
from streamarm.errors import InputError
from streamarm.events.block import number_distinct
from streamarm.files import numbers
from streamarm.files.columns import encoded, in_use, texts
from streamarm.files.layout import Layout
from streamarm.files.reading import Reading
from streamarm.money import MAX_AMOUNT, units_of


def paid(
    table: Any, layout: Layout, rows: Indexes, quantities: Floats | None, baskets: Int32s, reading: Reading
) -> tuple[Int64s, list[str | None]]:
    """The amounts of `rows`, and the currency of each of their baskets. A column of currencies outranks a sign."""
    [at] = layout.amount or layout.price
    amounts, signs, codes = _money(table, at, layout, rows, reading)
    if layout.price and quantities is not None:
        amounts = amounts * quantities
    for discount in layout.discount:
        amounts = amounts - np.abs(np.nan_to_num(_money(table, discount, layout, rows, reading)[0]))
    if len(large := amounts[np.abs(amounts) >= MAX_AMOUNT]):
        heading = layout.header[at]
        raise InputError(f"the column {heading!r} gives {large[0]:,.0f}; an amount must be less than {MAX_AMOUNT:,}")
    currencies = _currencies(signs, codes, baskets)
    for column in layout.currency:
        named = _currencies(*in_use(*texts(table[str(column)]), rows), baskets)
        currencies = [name or sign for name, sign in zip(named, currencies, strict=True)]
    return units_of(amounts), currencies


def _money(table: Any, at: int, layout: Layout, rows: Indexes, reading: Reading) -> tuple[Floats, list[str], Int32s]:
    distinct, codes = in_use(*encoded(table[str(at)]), rows)
    amounts, signs = numbers.money(distinct, layout.header[at], reading)
    return amounts[codes], signs, codes


def _currencies(written: list[str], codes: Int32s, baskets: Int32s) -> list[str | None]:
    names, renumbered = number_distinct(["", *written], len(written) + 1)
    of_line, of_basket = renumbered[1:][codes], np.zeros(baskets.max(initial=-1) + 1, np.int32)
    shown = np.flatnonzero(of_line)
    of_basket[baskets[shown]] = of_line[shown]
    if len(odd := shown[of_basket[baskets[shown]] != of_line[shown]]):
        one, other = names[of_line[odd[0]]], names[of_basket[baskets[odd[0]]]]
        raise InputError(f"a basket has amounts in two currencies, {one!r} and {other!r}")
    return list(np.array([None, *names[1:]], object)[of_basket])
