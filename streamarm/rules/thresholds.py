"""What makes an itemset frequent and a rule strong, in exact arithmetic."""

import math
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from streamarm.errors import InputError

Share = str | float | Fraction | Decimal

DEFAULT_SUPPORT = "1%"
DEFAULT_MIN_COUNT = 5
DEFAULT_CONFIDENCE = "0.5"
DEFAULT_BUDGET = 1_000_000
MAX_BUDGET = 50_000_000
MAX_COUNT = 2**31 - 1


@dataclass(frozen=True)
class Thresholds:
    min_support: Fraction
    min_count: int
    min_confidence: Fraction
    max_length: int | None
    max_consequent: int | None
    max_itemsets: int
    max_rules: int

    @classmethod
    def parse(
        cls,
        *,
        min_support: Share | None = None,
        min_count: int | None = None,
        min_confidence: Share = DEFAULT_CONFIDENCE,
        max_length: int | None = None,
        max_consequent: int | None = None,
        max_itemsets: int = DEFAULT_BUDGET,
        max_rules: int = DEFAULT_BUDGET,
    ) -> "Thresholds":
        if min_support is None:
            min_support = DEFAULT_SUPPORT if min_count is None else 0
        return cls(
            _share("min-support", min_support),
            _whole("min-count", DEFAULT_MIN_COUNT if min_count is None else min_count),
            _share("min-confidence", min_confidence),
            None if max_length is None else _whole("max-length", max_length),
            None if max_consequent is None else _whole("max-consequent", max_consequent),
            _whole("max-itemsets", max_itemsets, MAX_BUDGET),
            _whole("max-rules", max_rules, MAX_BUDGET),
        )

    def count_for(self, baskets: int) -> int:
        """The fewest baskets that a frequent itemset is in."""
        return max(self.min_count, math.ceil(self.min_support * baskets))


def _share(name: str, value: Share) -> Fraction:
    # A float is read as the decimal that it prints as, so that 0.07 is seven hundredths.
    text = str(value).strip()
    try:
        share = Fraction(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except (ValueError, ZeroDivisionError):
        share = None
    if share is None or not 0 <= share <= 1:
        raise InputError(f"{name} must be a share from 0 to 1, such as 0.01 or 1%, not {text!r}")
    return share


def _whole(name: str, value: int, largest: int = MAX_COUNT) -> int:
    if not str(value).isdecimal() or not 1 <= int(value) <= largest:
        raise InputError(f"{name} must be a whole number from 1 to {largest:,}, not {value!r}")
    return int(value)
