"""What makes an itemset frequent and a rule strong, in exact arithmetic."""

import math
from dataclasses import dataclass, fields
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
            share("min-support", min_support),
            whole("min-count", DEFAULT_MIN_COUNT if min_count is None else min_count),
            share("min-confidence", min_confidence),
            None if max_length is None else whole("max-length", max_length),
            None if max_consequent is None else whole("max-consequent", max_consequent),
            whole("max-itemsets", max_itemsets, MAX_BUDGET),
            whole("max-rules", max_rules, MAX_BUDGET),
        )

    def count_for(self, baskets: int, support: Fraction | None = None) -> int:
        """The fewest baskets that a frequent itemset is in."""
        return max(self.min_count, math.ceil((self.min_support if support is None else support) * baskets))


THRESHOLD_SETTINGS = tuple(field.name for field in fields(Thresholds))


def share(name: str, value: Share) -> Fraction:
    # A float is read as the decimal that it prints as, so that 0.07 is seven hundredths.
    text = str(value).strip()
    try:
        if len(text.lower().partition("e")[2]) > 4:
            raise ValueError
        parsed = Fraction(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except (ValueError, ZeroDivisionError):
        parsed = None
    if parsed is None or not 0 <= parsed <= 1:
        raise InputError(f"{name} must be a share from 0 to 1, such as 0.01 or 1%, not {text!r}")
    return parsed


def whole(name: str, value: int, largest: int = MAX_COUNT) -> int:
    if not str(value).isdecimal() or not 1 <= int(value) <= largest:
        raise InputError(f"{name} must be a whole number from 1 to {largest:,}, not {value!r}")
    return int(value)
