"""What makes an itemset frequent and a rule strong, in exact arithmetic."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

from streamarm.settings import declare, pairs, share, whole

DEFAULT_SUPPORT, DEFAULT_CONFIDENCE = Fraction(1, 100), Fraction(1, 2)
MAX_BUDGET = 50_000_000
MAX_AUTO_RULES = 50_000

parse_budget = partial(whole, largest=MAX_BUDGET)


def _supports(name: str, value: Any) -> dict[str, Fraction]:
    """A key may hold `=` itself."""
    return {key: share(f"the support of {key}", each) for key, each in pairs(name, value, str.rpartition)}


class Choice(NamedTuple):
    """Thresholds that were chosen from the data."""

    min_count: int
    min_confidence: Fraction
    max_length: int


def as_flags(min_count: int, min_confidence: Fraction | float | None, max_length: int | None) -> str:
    flags = {"count": min_count, "confidence": None if min_confidence is None else plain_share(min_confidence)}
    given = [f"--min-{name} {value}" for name, value in flags.items() if value is not None]
    return " ".join(given + [f"--max-length {max_length}"] * bool(max_length))


def plain_share(value: Fraction | float) -> float | str:
    """A decimal, where one is exact."""
    return float(value) if isinstance(value, float) or Fraction(str(float(value))) == value else str(value)


@dataclass(frozen=True)
class Thresholds:
    DEFAULT_COUNT: ClassVar[int] = 5

    min_support: Fraction | None = declare(None, share, "SHARE", "Share of baskets that an itemset must be in, as 5%.")
    min_count: int | None = declare(None, whole, "INTEGER", "Baskets that an itemset must be in.")
    min_confidence: Fraction | None = declare(None, share, "SHARE", "0.8 or 80%.")
    max_length: int | None = declare(None, whole, "INTEGER", "Most items in a rule.")
    max_consequent: int | None = declare(None, whole, "INTEGER", "Most items in a consequent.")
    max_itemsets: int = declare(1_000_000, parse_budget, "INTEGER", "The budget of itemsets.")
    max_rules: int = declare(1_000_000, parse_budget, "INTEGER", "The budget of rules.")
    supports: Mapping[str, Fraction] = declare({}, _supports, "NAME=SHARE", "That of a level, group or item.")

    @property
    def is_auto(self) -> bool:
        return self.min_support is None and self.min_count is None and not self.supports

    def at(self, choice: Choice | None) -> Self:
        return replace(self, **choice._asdict(), max_rules=min(self.max_rules, MAX_AUTO_RULES)) if choice else self

    @property
    def support(self) -> Fraction:
        """A count that is given alone stands alone."""
        if self.min_support is None:
            return Fraction(0) if self.min_count else DEFAULT_SUPPORT
        return self.min_support

    @property
    def confidence(self) -> Fraction:
        return DEFAULT_CONFIDENCE if self.min_confidence is None else self.min_confidence

    def count_for(self, baskets: int, support: Fraction | None = None) -> int:
        """The fewest baskets that a frequent itemset is in, at this support or else at the lowest of any item."""
        support = min((self.support, *self.supports.values())) if support is None else support
        return max(self.min_count or self.DEFAULT_COUNT, math.ceil(support * baskets))
