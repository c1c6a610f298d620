"""The loosest thresholds whose result fits the budget.

The choices form a ladder: the view's own thresholds, then ever shorter itemsets down to pairs, then ever higher counts.
Each rung's result is part of the one before, so there is one first rung that fits, and the window alone decides it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from streamarm.errors import InputError
from streamarm.rules.frequent import Frequent
from streamarm.rules.generate import strong_rules
from streamarm.rules.ruleset import Rules
from streamarm.rules.thresholds import Thresholds

NEEDED_FOR = {"substitutes": "substitutes", "emerging": "recent", "fading": "recent"}


class Rung(NamedTuple):
    min_count: int
    max_length: int


@dataclass(frozen=True)
class Result:
    """The exact rules of a window, and the thresholds at which they are exact.

    `related` holds substitutes and trends. The `bins` were fitted when the window held `fitted_to` baskets.
    """

    rules: Rules
    min_count: int
    max_length: int | None
    limited: bool
    related: Mapping[str, Rules] = field(default_factory=dict)
    bins: Mapping[str, tuple[int | float, ...]] = field(default_factory=dict)
    fitted_to: int = 0

    def table(self, name: str) -> Rules:
        if name != "strong" and name not in self.related:
            if name not in NEEDED_FOR:
                raise InputError(f"show must be strong, substitutes, emerging or fading, not {name!r}")
            raise InputError(f"to have {name} rules, set {NEEDED_FOR[name]}")
        return self.related.get(name, self.rules)


class Ladder:
    def __init__(self, thresholds: Thresholds, baskets: int) -> None:
        self._thresholds = thresholds
        self._min_count = thresholds.count_for(baskets)
        # The subsets of one itemset this long already pass the budget, so the cap hides nothing.
        beyond_budget = thresholds.max_itemsets.bit_length() + 1
        self._max_length = min(thresholds.max_length or beyond_budget, beyond_budget)
        self._shortenings = max(self._max_length - 2, 0)

    def rung(self, step: int) -> Rung:
        shortened = min(step, self._shortenings)
        return Rung(self._min_count + step - shortened, self._max_length - shortened)

    def step_of(self, result: Result | None) -> int:
        """The step nearest to an earlier result's thresholds."""
        if result is None or not result.limited or result.max_length is None:
            return 0
        if result.min_count > self._thresholds.count_for(result.rules.sets.baskets):
            return self._shortenings + max(result.min_count - self._min_count, 0)
        return max(self._max_length - result.max_length, 0)

    def loosest_needed(self, result: Result | None) -> Rung:
        """The rung that proves `result` to be the first that fits: the one before it."""
        return self.rung(max(self.step_of(result) - 1, 0))

    def climb(self, mine: Callable[[Rung], Frequent | None], previous: Result | None) -> Result:
        """Search outwards from the previous rung, then bisect. `mine` returns None past the itemset budget."""
        failing, fitting, rules = -1, 0, None
        step, stride = self.step_of(previous), 1
        while rules is None or fitting - failing > 1:
            frequent = mine(self.rung(step))
            if frequent is not None and (found := self._rules_of(frequent)) is not None:
                fitting, rules = step, found
            else:
                failing = step
            step = failing + stride if rules is None else max(fitting - stride, (failing + fitting) // 2)
            stride *= 2
        min_count, max_length = self.rung(fitting)
        return Result(rules, min_count, max_length if fitting else self._thresholds.max_length, limited=fitting > 0)

    def _rules_of(self, frequent: Frequent) -> Rules | None:
        thresholds = self._thresholds
        return strong_rules(frequent, thresholds.min_confidence, thresholds.max_consequent, thresholds.max_rules)
