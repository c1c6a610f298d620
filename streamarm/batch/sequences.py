"""`streamarm.sequences`."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from streamarm.batch import histories
from streamarm.batch.thresholds import count_that_fits, refusal
from streamarm.errors import InputError
from streamarm.files.options import catalogue_of, split_options
from streamarm.files.reading import READING_SETTINGS
from streamarm.mining.closed_sequences import closed_among
from streamarm.mining.histories import customer_counts, horizons_of
from streamarm.mining.job import Constraints, OverBudget, Watch, usable_cores
from streamarm.mining.sequences import NO_GAP, Patterns, frequent_sequences
from streamarm.rules.sequences import SequentialPatterns
from streamarm.settings import MAX_COUNT, Share, given_options, switch, text, whole
from streamarm.spelling import nearest, perhaps
from streamarm.times import ENDLESS, Span
from streamarm.views.spec import BatchSpec

log = logging.getLogger(__name__)

# A sequence costs several times as much to find as an itemset, so these are lower than theirs.
BUDGET, ADVICE_BUDGET = 5_000_000, 100_000
# The patterns of several items that a chosen count may give.
READABLE = 1000

_OF_THE_VIEW = ("min_support", "min_count", "max_length", "max_itemsets", "exclude")
_NEEDING_BY = ("filter", *READING_SETTINGS)
_OWN = ("by", "max_gap", "closed", "min_length", "min_baskets", "catalogue", "threads")


def sequences(data: Any, min_support: Share | None = None, **options: Any) -> SequentialPatterns:
    """What customers bought in order. `data` has a list of baskets for each; or with `by`, it is what `mine` takes.

    >>> found = sequences([[["tent"], ["gas", "stove"]], [["tent"], ["map"], ["gas"]]], min_count=2, closed=True)
    >>> [(row.sequence, row.count) for row in found]
    [((('tent',), ('gas',)), 2)]
    """
    found = SequenceRequest(options | {"min_support": min_support}).answer(data)
    for note in found.notes:
        log.info("%s", note)
    return found


class SequenceRequest:
    """Every option, checked before any data is read."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        given = given_options(options)
        if unknown := sorted(given.keys() - (known := {*_OF_THE_VIEW, *_NEEDING_BY, *_OWN})):
            meant = perhaps(nearest(unknown[0], sorted(known)))
            raise InputError(f"sequences has no option {unknown[0]!r}{meant or '; docs/next.md lists them'}")
        if "by" not in given and (needless := sorted(given.keys() & _NEEDING_BY)):
            raise InputError(f"{needless[0]} needs by, the column or attribute that holds the customer")
        own = {key: given.pop(key) for key in _OWN if key in given}
        self._gap = Span.parse("max-gap", own.get("max_gap", "all"))
        self._is_closed = switch("closed", own.get("closed", False))
        self._least = {key: whole(f"min-{key}", own.get(f"min_{key}", 1)) for key in ("length", "baskets")}
        self._threads = whole("threads", own.get("threads", usable_cores()), 1024)
        by = text("by", own["by"]) if "by" in own else None
        self._view, self._reading = split_options({"max_itemsets": BUDGET, "split_by": by} | given, BatchSpec)
        self._catalogue = catalogue_of(own.get("catalogue"), self._view)
        self.stage, self.watch = "reading", Watch()

    def answer(self, data: Any, tick: Callable[[], None] | None = None) -> SequentialPatterns:
        return self.watch.over(lambda: self._answer(data), tick)

    def _answer(self, data: Any) -> SequentialPatterns:
        view, gap, notes = self._view, self._gap, self._reading.notes
        purchases = histories.of_baskets(data, view, self._reading) if view.split_by else histories.of_lists(data, view)
        search, self.stage = _Search(purchases, gap, self._threads, self.watch), "mining"
        constraints = Constraints(view.count_for(purchases.histories.total), view.max_length or MAX_COUNT)
        if view.is_auto:
            constraints = search.chosen(constraints, view.max_itemsets)
            notes.append(f"threshold chosen from the data: --min-count {constraints.min_count}")
        try:
            nodes, item_of = search.run(constraints, view.max_itemsets)
        except OverBudget:
            self.stage = "looking for thresholds that fit"
            raise search.refusal(constraints, view.max_itemsets) from None
        is_kept = closed_among(nodes, search.has_gap, self.watch) if self._is_closed else np.ones(len(nodes), np.bool_)
        found = SequentialPatterns(nodes, purchases.names(item_of), 1 + np.flatnonzero(is_kept[1:]))
        for measure, least in self._least.items():
            found = found.take(found.column(measure) >= least) if least > 1 else found
        found.notes = notes
        found.max_gap = None if not search.has_gap else gap.size if gap.unit == "baskets" else str(gap)
        found = found.with_catalogue(self._catalogue)
        return found.mined_at(constraints.min_count, None, view.max_length, view.is_auto)


class _Search:
    """One set of customers and one gap, to be mined at any count and length."""

    def __init__(self, purchases: histories.Purchases, gap: Span, threads: int, watch: Watch) -> None:
        self._histories, self._threads, self._watch = purchases.histories, threads, watch
        self._item_counts = customer_counts(self._histories, purchases.item_total)
        self._highest_count = int(self._item_counts.max(initial=0))
        self.has_gap, self._horizons = gap.size != ENDLESS, NO_GAP
        if self.has_gap:
            moments = purchases.times_us if gap.unit == "time" else np.arange(self._histories.baskets.total)
            if moments is None:
                raise InputError(f"a max-gap of {gap} needs a time for every basket; or give it as a number of baskets")
            self._horizons = horizons_of(self._histories.firsts, moments, gap.size)

    def run(self, constraints: Constraints, budget: int) -> Patterns:
        return frequent_sequences(
            self._histories, self._item_counts, self._horizons, constraints, budget, self._threads, self._watch
        )

    def chosen(self, constraints: Constraints, budget: int) -> Constraints:
        """About the lowest count that is readable. One customer alone makes no pattern."""

        def is_readable(trial: Constraints) -> bool:
            return self._fits(trial, min(READABLE + int((self._item_counts >= trial.min_count).sum()), budget))

        count = count_that_fits(is_readable, constraints._replace(min_count=1), self._highest_count)
        return constraints._replace(min_count=max(min(count, self._highest_count), 2))

    def refusal(self, constraints: Constraints, budget: int) -> InputError:
        def fits(trial: Constraints) -> bool:
            # Pairs are counted and never visited, so even the whole budget of them is quick.
            return self._fits(trial, budget if trial.max_length == 2 else min(ADVICE_BUDGET, budget))

        return refusal(f"{budget:,} sequences", fits, constraints, self._highest_count)

    def _fits(self, constraints: Constraints, budget: int) -> bool:
        try:
            self.run(constraints, budget)
        except OverBudget:
            return False
        return True
