"""Look for a count: the one that gives the top k, one that fits the budget, or one that finds anything."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Any

from streamarm.batch.search import Search
from streamarm.errors import InputError
from streamarm.mining.job import Constraints, OverBudget, Watch
from streamarm.rules.table import Table
from streamarm.views.dataset import Dataset

# Advice is sought with a small budget, so that it comes quickly. What fits that one fits the real one.
ADVICE_BUDGET = 1_000_000


def top(search: Search, dataset: Dataset, constraints: Constraints, total: int) -> Table[Any]:
    """The commonest `total`, with at least the given count. Halve the count; past a small budget, bisect."""
    too_few, too_many = int(dataset.item_counts.max(initial=0)) + 1, constraints.min_count - 1
    limit: int | None = max(ADVICE_BUDGET, 8 * total)
    while True:
        count = max((too_few + too_many) // 2, too_many + 1)
        if count >= too_few and too_many >= constraints.min_count:
            count, limit = too_many, None
        try:
            found = search.run(dataset, constraints._replace(min_count=count), limit)
        except OverBudget:
            if limit is None:
                raise
            too_many = count
            continue
        if len(found) >= total or count <= constraints.min_count:
            return found.best_first("count", total)
        too_few = count
        if limit is None:
            too_many, limit = constraints.min_count - 1, max(ADVICE_BUDGET, 8 * total)


def over_budget(search: Search, dataset: Dataset, constraints: Constraints) -> InputError:
    search = _quick(search)

    def fits(trial: Constraints) -> bool:
        try:
            search.run(dataset, trial, ADVICE_BUDGET)
        except OverBudget:
            return False
        return True

    thresholds = dataset.view
    budget = f"{thresholds.max_itemsets:,} itemsets" + ("" if search.kind else f" or {thresholds.max_rules:,} rules")
    return refusal(budget, fits, constraints, dataset.total)


def count_that_fits(fits: Callable[[Constraints], bool], too_low: Constraints, total: int) -> int:
    """Within an eighth of the lowest, or more than `total` if none does."""
    failing, fitting = too_low.min_count, max(total, too_low.min_count) + 1
    while fitting - failing > max(failing // 8, 1):
        middle = max(round((failing * fitting) ** 0.5), failing + 1)
        failing, fitting = (failing, middle) if fits(too_low._replace(min_count=middle)) else (middle, fitting)
    return fitting


def refusal(budget: str, fits: Callable[[Constraints], bool], constraints: Constraints, total: int) -> InputError:
    fitting, length = count_that_fits(fits, constraints, total), 1
    while length + 1 < constraints.max_length and fits(constraints._replace(max_length=length + 1)):
        length += 1
    choices = [f"--min-count {fitting}"] * (fitting <= total) + [f"--max-length {length}"] * (length > 1)
    return InputError(
        f"the result has more than {budget}; "
        + (f"it would fit with {' or with '.join(choices)}" if choices else "raise that budget")
    )


def why_empty(search: Search, dataset: Dataset, constraints: Constraints) -> str:
    """Which threshold would have found something."""
    if not dataset.total:
        return "there are no baskets"
    search, advice = _quick(search), []
    try:
        if len(best := top(search, dataset, Constraints(1, min(constraints.max_length, max(3, search.min_length))), 1)):
            advice.append(f"--min-count {best[0].count} (a support of {best[0].support:.3%})")
        if not search.kind:
            lax = replace(dataset.view, min_confidence=Fraction(0), max_consequent=1)
            if len(weak := search.run(replace(dataset, view=lax), constraints, ADVICE_BUDGET)):
                advice.append(f"--min-confidence {int(weak.column('confidence').max() * 1000) / 1000:g}")
    except OverBudget:
        pass
    return f"{' or '.join(advice)} would find something" if advice else "no threshold alone would find anything"


def _quick(search: Search) -> Search:
    watch = Watch()
    watch.stop = search.watch.stop
    return replace(search, algorithm="partition" if search.partitions else "auto", watch=watch)
