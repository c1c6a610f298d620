"""Baskets that are all that a customer bought in a period."""

from collections.abc import Iterable

import numpy as np

from streamarm.events.attributes import attr_text
from streamarm.log.ids import Outcome
from streamarm.log.ledger import Entries
from streamarm.times import NO_TIME
from streamarm.views import clock
from streamarm.views.content import Content, Edits, block_of_contents, contents_in, union
from streamarm.views.spec import ViewSpec


class _Period:
    def __init__(self) -> None:
        self.rows: dict[str, int] = {}
        self.contents: dict[str, dict[int, Content]] = {}
        self.customer_of: dict[int, str] = {}


class Customers:
    """A period's baskets take its start as their time, so they leave the window together, and whole.

    Their rows have numbers of their own, which start at `row`.
    """

    def __init__(self, view: ViewSpec, row: int) -> None:
        self._view, self._next_row = view, row
        self._periods: dict[int, _Period] = {}

    def regroup(self, edits: Edits) -> Edits:
        block, entries, is_taken = edits
        starts, cutoffs = self._period_starts(entries.times_us), entries.newest_us - self._view.window.size
        touched: dict[tuple[int, str], None] = {}
        columns = entries.effects.tolist(), entries.basket_positions.tolist(), starts.tolist(), contents_in(block)
        for event, (outcome, basket, start, content) in enumerate(zip(*columns, strict=True)):
            if outcome not in (Outcome.COUNTED, Outcome.REPLACED, Outcome.VOIDED) or entries.times_us[event] == NO_TIME:
                continue
            period = self._periods.get(start) or self._periods.setdefault(start, _Period())
            if (customer := period.customer_of.pop(basket, None)) is not None:
                del period.contents[customer][basket]
                touched[start, customer] = None
            customer = attr_text((content.attrs or {}).get(str(self._view.group_by)))
            if outcome != Outcome.VOIDED and start <= cutoffs[event]:
                if entries.outcomes[event] in (Outcome.COUNTED, Outcome.REPLACED):
                    entries.outcomes[event] = Outcome.LATE
            elif outcome == Outcome.COUNTED and customer is None:
                entries.outcomes[event] = Outcome.FILTERED
            elif outcome != Outcome.VOIDED and customer is not None and is_taken[event]:
                period.contents.setdefault(customer, {})[basket], period.customer_of[basket] = content, customer
                touched[start, customer] = None
        regrouped = self._edits(touched, int(entries.newest_us[-1]))
        self._periods = {start: period for start, period in self._periods.items() if start > cutoffs[-1]}
        return regrouped

    def _edits(self, touched: Iterable[tuple[int, str]], newest_us: int) -> Edits:
        """The first is no basket: it moves the window on, even if nothing else has changed."""
        contents, is_taken = [Content([], [], [], [])], [False]
        rows = [(Outcome.DUPLICATE, self._next_row, NO_TIME)]
        for row, (start, customer) in enumerate(touched, self._next_row + 1):
            period = self._periods[start]
            basket, own = period.rows.setdefault(customer, row), period.contents[customer]
            rows.append((Outcome.COUNTED if basket == row else Outcome.REPLACED, basket, start))
            contents.append(union(own[position] for position in sorted(own)))
            is_taken.append(bool(own))
        self._next_row += len(rows)
        outcomes, baskets, times = np.array(rows, np.int64).T.copy()
        outcomes = outcomes.astype(np.uint8)
        entries = Entries(outcomes, outcomes, baskets, baskets, times, np.full(len(rows), newest_us))
        block = block_of_contents(contents)
        return Edits(block, entries, np.array(is_taken))

    def _period_starts(self, times_us: np.ndarray) -> np.ndarray:
        if self._view.period is None:
            return np.zeros_like(times_us)
        return clock.period_starts(times_us, self._view.period.size, self._view.timezone)
