"""A window whose baskets are made of several that one customer bought."""

from abc import ABC, abstractmethod

import numpy as np

from streamarm.arrays import Int32s, Int64s, Mask, SlidingArray, ranges
from streamarm.events.block import Block
from streamarm.log.ledger import Entries, Mark
from streamarm.mining.baskets import Change
from streamarm.views.enrichment import Enriched, Enricher
from streamarm.views.window import FILTERED, GONE, Window

_LEAST_LINES_TO_REPACK = 1 << 16


class DerivedWindow(Window, ABC):
    """The baskets as they were bought are in `_source`, whose members are the customers.

    Each derived basket has the position of one of those. So it depends on the log alone, and not on how that was cut
    into blocks, and a checkpoint holds after a replay.
    """

    def __init__(self, enricher: Enricher, start: Mark) -> None:
        super().__init__(enricher.view.window, start)
        self._enricher, self._source = enricher, Window(enricher.view.window, start)

    @abstractmethod
    def intake(self, block: Block, entries: Entries) -> tuple[Enriched, Entries]:
        """What `apply` is to be given."""

    @abstractmethod
    def _derive(self, changes: list[Change], rows: Int64s) -> None:
        """Follow the source's changes. `rows` are all the baskets of the customers that those are about."""

    def apply(self, enriched: Enriched, entries: Entries, now: Mark) -> Mask:
        self._add_rows(len(enriched.block), GONE, 0, 0, FILTERED)
        self._cutoff = self._key_of(now) - self.span.size
        return self._source.apply(enriched, entries, now)

    def settle(self) -> list[Change]:
        source = self._source
        if changes := source.settle():
            if changes[-1].step > 0:
                self._keys.values[changes[-1].positions - self.first] = source.ages(changes[-1].positions)
            self._derive(changes, source.positions_among(np.concatenate([each.members for each in changes])))
        source.changed_members.clear()
        return super().settle()

    def reclaim(self, in_use: Int32s) -> None:
        super().reclaim(in_use)
        self._source.reclaim(in_use[:0])

    def currencies(self, member: str | None) -> list[str]:
        """Those of all the baskets of its customers."""
        source = self._source
        return source._currencies.among(lambda: source.positions_among(source.members_at(self.positions_of(member))))

    def _lines_of(self, rows: Int64s) -> tuple[Int64s, Int32s, Int32s, Int32s]:
        """Of the source's baskets: the places of their lines, their sizes, their distinct ids, and each line's."""
        starts, sizes, items = self._source.baskets(rows)
        items, is_used = items[places := ranges(starts, sizes)], np.zeros(len(self._source.item_counts), np.bool_)
        is_used[items] = True
        return places, sizes, np.flatnonzero(is_used).astype(np.int32), (is_used.cumsum(dtype=np.int32) - 1)[items]

    def _put(self, stale: Int64s, rows: Int64s, enriched: Enriched) -> None:
        """Drop the baskets at `stale`, and put new ones at `rows`, which are among those."""
        self._replaced = self._uncount(stale := np.unique(stale))
        self._member_of.values[stale - self.first] = FILTERED
        columns = self._starts, self._sizes, self._member_of
        for column, values in zip(columns, self._add_lines(enriched), strict=True):
            column.values[rows - self.first] = values

    def _forget_dead_front(self) -> None:
        """Lines are not in the order of their rows, so they are packed anew once half of them are dead."""
        self._forget_rows_before(self._source.first)
        if len(self._lines.values) < 2 * self.item_counts.sum() + _LEAST_LINES_TO_REPACK:
            return
        starts, sizes, _ = self.baskets(rows := self.positions_of(None))
        places = ranges(starts, sizes)

        def packed(column: SlidingArray) -> SlidingArray:
            kept, new = column.values[places if column.end else places[:0]], SlidingArray(column.values.dtype)
            new.extend(kept, len(kept))
            return new

        self._lines, self._numbers = packed(self._lines), packed(self._numbers)
        self._money = {name: packed(column) for name, column in self._money.items()}
        self._starts.values[rows - self.first] = sizes.cumsum() - sizes
