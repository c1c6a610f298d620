"""What makes an itemset frequent and a rule strong, in exact arithmetic."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any, ClassVar

from streamarm.settings import declare, pairs, share, whole

DEFAULT_SUPPORT = Fraction(1, 100)
MAX_BUDGET = 50_000_000

parse_budget = partial(whole, largest=MAX_BUDGET)


def _supports(name: str, value: Any) -> dict[str, Fraction]:
    """A key may hold `=` itself."""
    return {key: share(f"the support of {key}", each) for key, each in pairs(name, value, str.rpartition)}


@dataclass(frozen=True)
class Thresholds:
    DEFAULT_COUNT: ClassVar[int] = 5

    min_support: Fraction | None = declare(None, share, "SHARE", "Share of baskets that an itemset must be in, as 5%.")
    min_count: int | None = declare(None, whole, "INTEGER", "Baskets that an itemset must be in.")
    min_confidence: Fraction = declare(Fraction(1, 2), share, "SHARE", "0.8 or 80%.")
    max_length: int | None = declare(None, whole, "INTEGER", "Most items in a rule.")
    max_consequent: int | None = declare(None, whole, "INTEGER", "Most items in a consequent.")
    max_itemsets: int = declare(1_000_000, parse_budget, "INTEGER", "The budget of itemsets.")
    max_rules: int = declare(1_000_000, parse_budget, "INTEGER", "The budget of rules.")
    supports: Mapping[str, Fraction] = declare({}, _supports, "NAME=SHARE", "That of a level, group or item.")

    @property
    def support(self) -> Fraction:
        """A count that is given alone stands alone."""
        if self.min_support is None:
            return Fraction(0) if self.min_count else DEFAULT_SUPPORT
        return self.min_support

    def count_for(self, baskets: int, support: Fraction | None = None) -> int:
        """The fewest baskets that a frequent itemset is in, at this support or else at the lowest of any item."""
        support = min((self.support, *self.supports.values())) if support is None else support
        return max(self.min_count or self.DEFAULT_COUNT, math.ceil(support * baskets))
