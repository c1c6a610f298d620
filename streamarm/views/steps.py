"""Baskets that are steps: what a customer bought on one visit, and what on the next."""

import numpy as np

from streamarm.arrays import Int64s, Mask, SlidingArray
from streamarm.events.attributes import attr_texts
from streamarm.events.block import Block
from streamarm.log.ledger import Entries, Mark
from streamarm.mining.baskets import Change
from streamarm.rules.names import ATTRIBUTE, Tag, earlier, text_of
from streamarm.times import ENDLESS
from streamarm.views.derived import DerivedWindow
from streamarm.views.enrichment import Enriched, Enricher

_NONE = -1


class Steps(DerivedWindow):
    """A step has the position of its later basket. In a split view, it stays within one member."""

    def __init__(self, enricher: Enricher, start: Mark) -> None:
        super().__init__(enricher, start)
        self._times, self._previous = SlidingArray(np.int64, start.position), SlidingArray(np.int64, start.position)
        self._is_split = False

    def intake(self, block: Block, entries: Entries) -> tuple[Enriched, Entries]:
        enriched = self._enricher.apply(block, entries.times_us)
        customers = attr_texts(block, str(self._enricher.view.next_by))
        is_taken = enriched.is_taken & np.array(customers, object).astype(np.bool_)
        if not enriched.members:
            return enriched._replace(is_taken=is_taken, members=customers), entries
        self._is_split = True
        pairs = zip(customers, enriched.members, strict=True)
        members = [Tag(customer or "", ATTRIBUTE, text_of(member or "")) for customer, member in pairs]
        return enriched._replace(is_taken=is_taken, members=members), entries

    def apply(self, enriched: Enriched, entries: Entries, now: Mark) -> Mask:
        self._times.extend(entries.times_us, len(enriched.block))
        self._previous.extend(_NONE, len(enriched.block))
        return super().apply(enriched, entries, now)

    def _derive(self, changes: list[Change], rows: Int64s) -> None:
        changed, within = np.concatenate([change.positions for change in changes]), self._enricher.view.within
        customers, times = self._source.members_at(rows), self._times.values[rows - self.first]
        order = np.lexsort((times, customers))
        is_step = (np.diff(customers[order]) == 0) & (np.diff(times[order]) <= (within.size if within else ENDLESS))
        previous = np.full(len(rows), _NONE)
        previous[order[1:][is_step]] = rows[order[:-1][is_step]]
        is_stale = (
            (previous != self._previous.values[rows - self.first]) | np.isin(rows, changed) | np.isin(previous, changed)
        )
        self._previous.values[rows - self.first] = previous
        is_new = is_stale & (previous != _NONE)
        self._put(np.concatenate((rows[is_stale], changed)), rows[is_new], self._steps(previous[is_new], rows[is_new]))

    def _steps(self, earlier_rows: Int64s, later_rows: Int64s) -> Enriched:
        source = self._source
        places, sizes, ids, codes = self._lines_of(np.column_stack((earlier_rows, later_rows)).ravel())
        names, is_earlier = source.vocabulary.names(ids), np.repeat(np.arange(len(sizes)) % 2 == 0, sizes)
        items = np.where(is_earlier, codes + len(names), codes).astype(np.int32)
        block = Block.of([*names, *map(earlier, names)], items, sizes[::2] + sizes[1::2])
        members = [each.of for each in source.members.names(source.members_at(later_rows))] if self._is_split else None
        money = {name: column[places] for name, column in source.money.items()}
        return Enriched(block, np.ones(len(block), np.bool_), members, money=money)

    def _forget_rows_before(self, position: int) -> None:
        super()._forget_rows_before(position)
        for rows in (self._times, self._previous):
            rows.forget_before(position)
