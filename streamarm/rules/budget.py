"""The loosest thresholds whose result fits the budget.

The choices are numbered steps: the view's own thresholds, then ever shorter itemsets down to pairs, then ever higher
counts. Each step's result lies within the one before, so one step is the first to fit, and the window alone decides it.
"""

from collections.abc import Callable

from streamarm.mining.job import Constraints
from streamarm.rules.frequent import Frequent
from streamarm.rules.generate import strong_rules
from streamarm.rules.result import Result
from streamarm.rules.ruleset import Rules
from streamarm.rules.thresholds import Choice, Thresholds

# Whether there is room to store some rules. It must be true when there is no itemset.
Fits = Callable[[Rules], bool]


class Budget:
    def __init__(self, thresholds: Thresholds, baskets: int, choice: Choice | None = None) -> None:
        self._thresholds = thresholds = thresholds.at(choice)
        self._choice = choice
        self._min_count = thresholds.count_for(baskets)
        # The subsets of one itemset this long already pass the budget, so the cap hides nothing.
        beyond_budget = thresholds.max_itemsets.bit_length() + 1
        self._max_length = min(thresholds.max_length or beyond_budget, beyond_budget)
        self._shortenings = max(self._max_length - 2, 0)

    def constraints(self, step: int) -> Constraints:
        shortened = min(step, self._shortenings)
        return Constraints(self._min_count + step - shortened, self._max_length - shortened)

    def step_of(self, result: Result | None) -> int:
        """The step nearest to an earlier result's thresholds."""
        if result is None or not result.limited or result.max_length is None or result.choice != self._choice:
            return 0
        if result.min_count > self._thresholds.count_for(result.rules.sets.baskets):
            return self._shortenings + max(result.min_count - self._min_count, 0)
        return max(self._max_length - result.max_length, 0)

    def loosest_needed(self, result: Result | None) -> Constraints:
        """The step before `result`'s, which proves that one to be the first that fits."""
        return self.constraints(max(self.step_of(result) - 1, 0))

    def fit(
        self, mine: Callable[[Constraints], Frequent | None], previous: Result | None, fits: Fits | None = None
    ) -> Result:
        """Search outwards from the previous step, then bisect. `mine` returns None past the itemset budget."""
        failing, fitting, rules = -1, 0, None
        step, stride = self.step_of(previous), 1
        while rules is None or fitting - failing > 1:
            frequent = mine(self.constraints(step))
            found = None if frequent is None else self._rules_of(frequent)
            if found is not None and (fits is None or fits(found)):
                fitting, rules = step, found
            else:
                failing = step
            step = failing + stride if rules is None else max(fitting - stride, (failing + fitting) // 2)
            stride *= 2
        min_count, max_length = self.constraints(fitting)
        length, confidence = max_length if fitting else self._thresholds.max_length, self._thresholds.confidence
        return Result(rules, min_count, confidence, length, limited=fitting > 0, choice=self._choice)

    def _rules_of(self, frequent: Frequent) -> Rules | None:
        thresholds = self._thresholds
        return strong_rules(frequent, thresholds.confidence, thresholds.max_consequent, thresholds.max_rules)
