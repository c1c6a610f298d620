"""Money. Inside, it is a whole number of ten-thousandths, so that sums are exact."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

lazy import numpy as np

lazy from streamarm.arrays import Floats, Int64s

SCALE = 10_000
MAX_AMOUNT = 10**10
NO_AMOUNT = -(2**63)
# The attribute that names a basket's currency.
CURRENCY = "currency"
REVENUE, MARGIN = MONEY_MEASURES = ("revenue", "margin")
# What one unit of each product costs the shop.
Costs = Mapping[str, float]


def units_of(amounts: Floats | Iterable[Any]) -> Int64s:
    """From numbers or decimal strings. None and NaN are NO_AMOUNT."""
    scaled = np.rint(np.asarray(amounts, np.float64) * SCALE)
    return np.where(np.isnan(scaled), NO_AMOUNT, scaled).astype(np.int64)


def amounts_of(units: Int64s) -> Floats:
    return np.where(units == NO_AMOUNT, np.nan, units / SCALE)


def with_nulls(amounts: Floats) -> list[float | None]:
    return [None if amount != amount else amount for amount in amounts.tolist()]


def mixed(currencies: Sequence[str]) -> str:
    named = ", ".join(map(repr, currencies[:5]))
    return f"the baskets are in more than one currency ({named}); filter or split by currency"
